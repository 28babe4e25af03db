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
  const SolveOptions& options;
  Residuals residuals;  ///< Of x.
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
                                     double allowance, std::string note) {
  const double unit = std::max(norm(reference), norm(problem.start));
  Check check = compared(std::move(name), norm(problem.x - reference), allowance, unit, std::move(note));
  if (check.verdict == Verdict::passed && *check.allowance >= 1) {
    check.verdict = Verdict::skipped;
    check.note += ": the allowance is too wide to tell anything";
  }
  return check;
}

/// The summary's three norms against the recomputed ones.
std::vector<Check> check_norms(const Evidence& evidence);

/// The inequality, or the count, that the status claims.
Check check_status(const Evidence& evidence);

/// For a problem with bounds or cones.
Check check_feasibility(const Evidence& evidence);

/// Runs a fixed count of Landweber's iterations again, and compares the iterates.
Check check_replay(const Evidence& evidence);

/// Made at first need, and kept for the system's other right-hand sides.
struct DenseFactors;

/// Compares x with a least-squares solution from a dense factorisation.
Check check_direct(const Evidence& evidence, std::shared_ptr<const DenseFactors>& kept);

}  // namespace warpsolve::detail::verification
