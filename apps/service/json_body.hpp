#pragma once

#include <string_view>

#include "apps/inputs/solve_inputs.hpp"

namespace warpsolve::service {

/// Reads {"b": [...]}, perhaps with "x0", "weights", "lower", "upper", "cones" and "near_null", whose
/// columns come row after row for a matrix of so many. A complex entry is [re, im], and null is an open
/// bound.
inputs::VectorFiles read_json_body(std::string_view text, std::int64_t rows);

}  // namespace warpsolve::service
