// What a solve's options make of its problem.
#pragma once

#include <warpsolve/options.hpp>

#include "kernels/core/arithmetic.hpp"
#include "solver/methods/table.hpp"

namespace warpsolve::detail {

/// Long enough for most problems that have a preconditioner, and 31 vectors are little beside a matrix.
inline constexpr int default_restart = 30;
/// An iteration's scalar work grows as its square.
inline constexpr int longest_restart = 1000;

/// Whether an iteration ends in a proximal map.
inline bool is_proximal(const SolveOptions& options) {
  return options.l1 > 0 || options.lower || options.upper || !options.cones.empty();
}

inline bool needs_gradient_steps(const SolveOptions& options) {
  return options.step || options.momentum || is_proximal(options);
}

/// Only a fixed count of given steps can do without |A|.
inline bool needs_norm(const SolveOptions& options) {
  return !options.iterations || !options.step || is_proximal(options);
}

/// Near-null vectors ask for `amg`, and a block size alone for `block`, as a restart does for GMRES.
inline Preconditioner preconditioner_asked_for(const SolveOptions& options) {
  const bool is_open = options.precondition == Preconditioner::unspecified;
  if (options.near_null && (is_open || options.precondition == Preconditioner::automatic))
    return Preconditioner::amg;
  return options.block_size && is_open ? Preconditioner::block : options.precondition;
}

/// Whether it is one of ours that inverts the whole matrix, roughly or exactly.
inline bool is_inverse(Preconditioner preconditioner) {
  return preconditioner == Preconditioner::amg || preconditioner == Preconditioner::ilu;
}

/// Whether it is applied as an operator, which only a Krylov method can do.
inline bool is_operator(Preconditioner preconditioner) {
  return preconditioner == Preconditioner::block || preconditioner == Preconditioner::user ||
         is_inverse(preconditioner);
}

[[noreturn]] void refuse_operator_for(const MethodTraits& method, Preconditioner preconditioner);

/// False for a NaN.
inline bool leave_room(double lower, double upper) {
  return lower <= upper && lower < infinity && upper > -infinity;
}

}  // namespace warpsolve::detail
