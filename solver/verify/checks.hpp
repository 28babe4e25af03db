#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>
#include <warpsolve/verify.hpp>

#include "solver/methods/table.hpp"
#include "solver/verify/problem.hpp"

namespace warpsolve::detail::verification {

/// What every check looks at.
struct Evidence {
  const Problem& problem;
  const Summary& summary;
  const SolveOptions& options;  ///< With the values of this column alone.
  Residuals residuals;          ///< Of x.
};

/// A summary that the caller put together may not say.
inline bool is_preconditioned(const Evidence& evidence) {
  return evidence.summary.precondition != Preconditioner::none ||
         evidence.options.precondition == Preconditioner::diagonal;
}

Evidence gather_evidence(const Problem& problem, const Summary& summary, const SolveOptions& options);

inline Check skipped(std::string name, std::string reason) {
  return {.name = std::move(name), .note = std::move(reason)};
}

/// Both numbers are reported as multiples of `unit`, unless it is zero. A NaN fails.
inline Check compared(std::string name, double figure, double allowance, double unit, std::string note) {
  const bool holds = figure <= allowance && std::isfinite(allowance);
  if (!(unit > 0)) unit = 1;
  return {std::move(name), holds ? Verdict::passed : Verdict::failed, figure / unit, allowance / unit,
          std::move(note)};
}

/// An allowance as large as the reference would pass x = 0, so meeting it is not called a pass.
inline Check compared_with_reference(std::string name, const Problem& problem, const Vector& reference,
                                     double allowance, std::string note, bool start_counts = true) {
  const double unit = std::max(norm(reference), start_counts ? norm(problem.start) : 0);
  Check check = compared(std::move(name), norm(problem.x - reference), allowance, unit, std::move(note));
  if (check.verdict == Verdict::passed && *check.allowance >= 1) {
    check.verdict = Verdict::skipped;
    check.note += ": the allowance is too wide to tell anything";
  }
  return check;
}

/// What the status claims of |A^H r|, or of what stands for it.
double claimed_normal_norm(const Evidence& evidence);

/// Whether the iterations would take minutes on one core, if each updates x so many times.
inline bool is_too_long_to_replay(const Evidence& evidence, int updates = 1) {
  const ReferenceMatrix& system = *evidence.problem.system;
  const double size = system.all_entries + system.all_rows + static_cast<double>(updates * system.a.cols());
  return size * static_cast<double>(evidence.summary.iterations) > 2e10;
}

/// The summary's three norms against the recomputed ones.
std::vector<Check> check_norms(const Evidence& evidence);

/// The inequality, or the count, that the status claims.
Check check_status(const Evidence& evidence);

/// For a problem with bounds or cones.
Check check_feasibility(const Evidence& evidence);

/// Runs a fixed count of Landweber's iterations again, and compares the iterates.
Check check_replay(const Evidence& evidence);

/// The same for sirt and mlem, whatever stopped them.
Check check_replay_by_subsets(const Evidence& evidence);

/// For a damping that was chosen, or is one of a list. `column` is x's.
Check check_damping(const Evidence& evidence, std::size_t column);

/// With total variation: how far the objective can still be lowered from x.
Check check_optimality(const Evidence& evidence);

/// Made at first need, and kept for the system's other right-hand sides.
struct DenseFactors;

/// Compares x with a least-squares solution from a dense factorisation, of which the whole
/// verification needs `factorisations`.
Check check_direct(const Evidence& evidence, std::shared_ptr<const DenseFactors>& kept,
                   std::size_t factorisations);

}  // namespace warpsolve::detail::verification
