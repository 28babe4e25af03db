#pragma once

#include <string_view>

#include "apps/inputs/solve_inputs.hpp"

namespace warpsolve::service {

/// Reads {"b": [...]}, perhaps with the options that are arrays, for a matrix of this size. Several columns
/// come row after row, and "columns" says how many b has. A complex entry is [re, im], and null is an open
/// bound.
inputs::VectorFiles read_json_body(std::string_view text, std::int64_t rows, std::int64_t cols);

}  // namespace warpsolve::service
