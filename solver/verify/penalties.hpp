// The objective's terms on x, as matrices.
#pragma once

#include <span>

#include "solver/verify/reference_matrix.hpp"

namespace warpsolve::detail::verification {

/// D, with a row for each element and axis: an element's rows are neighbours, and are empty at the far edges.
/// Refuses a shape that does not have `cols` elements.
Matrix forward_differences(std::span<const std::int64_t> shape, std::int64_t cols);

/// The damping as a diagonal, if there is any, and then smooth D. In the caller's units.
Matrix penalty_rows(const SolveOptions& options, std::int64_t cols, ScalarType real_type);

}  // namespace warpsolve::detail::verification
