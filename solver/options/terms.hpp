// What a solve's options make of its problem.
#pragma once

#include <algorithm>
#include <warpsolve/options.hpp>

#include "kernels/core/precision.hpp"
#include "solver/methods/table.hpp"

namespace warpsolve::detail {

/// Long enough for most problems that have a preconditioner, and 31 vectors are little beside a matrix.
inline constexpr int default_restart = 30;
/// An iteration's scalar work grows as its square.
inline constexpr int longest_restart = 1000;

/// Each is a matrix of its own.
inline constexpr int most_subsets = 4096;

/// Each value on its own, with no regard to the others.
void check_ranges(const SolveOptions& options);
void check_combination(const SolveOptions& options);
/// Refuses what cannot go with a hybrid run.
void check_hybrid(const SolveOptions& options);

/// Whether a term has no gradient, and so a small residual proves nothing.
inline bool has_kinks(const SolveOptions& options) {
  return options.l1 > 0 || options.tv > 0 || options.prox;
}

/// Whether the proximal map couples the elements of x, in a way that scaling them would change.
inline bool is_coupled(const SolveOptions& options) { return options.tv > 0 || options.prox; }

/// Total variation converges too slowly for the last digits to be worth their iterations.
inline double default_tolerance(const SolveOptions& options, Precision precision) {
  if (!is_coupled(options)) return precision.default_tolerance();
  return precision.single() ? 1e-4 : 1e-7;
}

/// Whether an iteration ends in a proximal map.
inline bool is_proximal(const SolveOptions& options) {
  return has_kinks(options) || options.lower || options.upper || !options.cones.empty();
}

inline bool needs_gradient_steps(const SolveOptions& options) {
  return options.step || options.momentum || is_proximal(options);
}

/// Only a fixed count of given steps can do without |A|.
inline bool needs_norm(const SolveOptions& options) {
  if (options.iterations && traits_of(options.method).by_subsets) return false;
  return !options.iterations || !options.step || is_proximal(options);
}

/// Whether some terms are solved as rows that are stacked under the matrix.
inline bool has_penalty_rows(const SolveOptions& options) {
  return options.prior || options.damp_factors || options.smooth > 0;
}

inline bool has_noise(const SolveOptions& options) { return options.noise || !options.noises.empty(); }

/// Whether one Krylov run chooses the damping, or serves several.
inline bool is_hybrid(const SolveOptions& options, std::size_t rhs_count) {
  return options.damp_rule != DampingRule::given || (rhs_count == 1 && options.dampings.size() > 1);
}

/// How many columns x has.
inline std::size_t solution_count(const SolveOptions& options, std::size_t rhs_count) {
  if (rhs_count != 1 || options.dampings.empty()) return rhs_count;
  return options.dampings.size() + (options.damp_rule != DampingRule::given ? 1 : 0);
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
