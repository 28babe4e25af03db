#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/file_reader.hpp"

namespace warpsolve::inputs {

/// A whole number, 1 or more, that double holds exactly.
bool is_cone_size(double number);

/// Reads the file of --cones, and refuses sizes that do not add up to the named vector's length.
std::vector<std::int64_t> read_cone_sizes(detail::FileReader file, const std::string& vector_name,
                                          std::int64_t length);

}  // namespace warpsolve::inputs
