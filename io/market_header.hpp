#pragma once

#include "io/file_header.hpp"
#include "io/line_source.hpp"

namespace warpsolve::detail {

/// Reads a Matrix Market file's banner, comments and size line.
FileHeader read_market_header(LineSource& source);

}  // namespace warpsolve::detail
