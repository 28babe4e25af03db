#pragma once

#include "io/file_header.hpp"
#include "io/input_file.hpp"

namespace warpsolve::detail {

/// By content, never by name. Refuses other well-known kinds of file, and says what to do with them.
FileKind recognise(const InputFile& file);

}  // namespace warpsolve::detail
