// Which method suits which options and matrix.
#pragma once

#include <warpsolve/options.hpp>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

class PreparedMatrix;

inline bool is_square_method(Method method) { return method == Method::cg || method == Method::bicgstab; }

/// Whether an iteration ends in a proximal map.
inline bool is_proximal(const SolveOptions& options) {
  return options.l1 > 0 || options.lower || options.upper || !options.cones.empty();
}

/// Only a fixed count of given steps can do without |A|.
inline bool needs_norm(const SolveOptions& options) {
  return !options.iterations || !options.step || is_proximal(options);
}

/// False for a NaN.
inline bool leave_room(double lower, double upper) {
  return lower <= upper && lower < infinity && upper > -infinity;
}

/// Refuses a method that cannot run over MPI.
void require_splittable(Method method);

/// The method asked for, unless the matrix rules it out, or else the first that `automatic` tries.
Method choose_method(PreparedMatrix& matrix, const SolveOptions& options);

}  // namespace warpsolve::detail
