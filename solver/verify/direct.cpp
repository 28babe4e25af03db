#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/options/terms.hpp"
#include "solver/verify/checks.hpp"
#include "solver/verify/dense_factors.hpp"

namespace warpsolve::detail::verification {
namespace {

// Rows times columns times the smaller of them: a few seconds on one core. Up to eight factorisations get
// that much each.
constexpr double most_work = 1e9;
// The dense copy and its factors then take 320 MB.
constexpr double most_elements = 1e7;

/// Residuals as small as the reported ones pin x this closely, outside the null space.
double error_from_residuals(const Evidence& evidence, double sigma) {
  const Problem& problem = evidence.problem;
  const Residuals& found = evidence.residuals;
  // The lower of each pair, so that a wrong x cannot widen its own allowance.
  const double reported =
      std::hypot(evidence.summary.residual_norm, evidence.options.damp * evidence.summary.solution_norm);
  const double residual = has_penalty_rows(evidence.options)
                              ? found.norm
                              : std::fmin(found.norm, std::ldexp(reported, -problem.rhs_exponent));
  const double reported_normal = evidence.summary.normal_residual_norm;
  const double normal =
      std::isnormal(reported_normal)
          ? std::fmin(found.normal_norm,
                      std::ldexp(reported_normal, -problem.rhs_exponent - problem.system->exponent))
          : found.normal_norm;
  return std::min((residual + found.rounding.worst) / sigma,
                  (normal + found.normal_rounding.worst) / (sigma * sigma));
}

/// No residual sees the null space, where each iteration's rounding stays and momentum multiplies it.
double landweber_drift(const Evidence& evidence, double size, double dropped_singular_value) {
  const Problem& problem = evidence.problem;
  const auto count = static_cast<double>(evidence.summary.iterations);
  const double omega = 1 / (problem.system->norm * problem.system->norm);
  const double kick = problem.system->epsilon * size + omega * evidence.residuals.normal_rounding.typical;
  const std::optional<double> momentum = evidence.options.momentum;
  const double gain = momentum ? 1 / (1 - *momentum) : 1 + std::sqrt(count) / 4;
  // The iteration does move along directions that the factorisation counts as null.
  const double creep = omega * dropped_singular_value * norm(problem.residual(problem.start));
  return count * (gain * kick + count * creep);
}

/// A Krylov method's steps are as long as the smallest singular value asks, and carry errors as far.
double krylov_drift(const Evidence& evidence, double size, double dropped_singular_value, double sigma) {
  const Problem& problem = evidence.problem;
  const double residual = evidence.residuals.norm;
  const double kick = 4 * problem.system->epsilon * problem.system->norm * (size + residual / sigma);
  const double creep = dropped_singular_value * norm(problem.residual(problem.start)) / sigma;
  return static_cast<double>(evidence.summary.iterations + 1) * (kick + creep) / sigma;
}

/// An answer with no warning claims to be within this of the solution, and one with a warning gives its own
/// figure.
double claimed_error(const Summary& summary) {
  if (!summary.stopped_by) return infinity;
  const double unwarned = std::max(1e-2, 10 * summary.tolerance);
  return summary.warnings.empty() ? unwarned
                                  : std::max(unwarned, 10 * summary.error_estimate.value_or(infinity));
}

const char* why_no_direct(const Evidence& evidence, std::size_t factorisations) {
  const auto rows = static_cast<double>(evidence.problem.system->a.rows());
  const auto cols = static_cast<double>(evidence.problem.system->a.cols());
  if (!evidence.summary.has_answer()) return "the solve ended without an answer";
  if (is_coupled(evidence.options)) return "no factorisation solves a problem with total variation or a prox";
  if (evidence.problem.proximal.has_any()) return "no factorisation solves a problem with l1 or constraints";
  if (traits_of(evidence.summary.method).by_subsets && !evidence.summary.stopped_by)
    return "the method does not seek a least-squares solution";
  if (evidence.summary.status == Status::noise_level)
    return "the stop at the noise level is meant to fall short of it";
  if (evidence.problem.system->ranks->split) return "no rank has the whole matrix";
  const double work =
      rows * cols * std::min(rows, cols) * std::max(1.0, static_cast<double>(factorisations) / 8);
  const bool large = rows * cols > most_elements || work > most_work;
  return large ? "the matrix is too large to factor densely" : nullptr;
}

}  // namespace

Check check_direct(const Evidence& evidence, std::shared_ptr<const DenseFactors>& kept,
                   std::size_t factorisations) {
  if (const char* reason = why_no_direct(evidence, factorisations)) return skipped("direct", reason);
  const auto& [problem, summary, options, found] = evidence;
  const ReferenceMatrix& system = *problem.system;
  // With b = 0, a solve that runs to a tolerance answers 0 whatever the start.
  Vector reference = problem.start;
  if (norm(problem.b) == 0 && !options.iterations) reference.setZero();
  if (system.norm == 0) {
    return compared_with_reference("direct", problem, reference,
                                   system.epsilon * norm(reference) + problem.underflow,
                                   "distance from the start, as A is zero");
  }

  if (!kept) kept = std::make_shared<const DenseFactors>(system.a);
  const DenseFactors& dense = *kept;
  if (dense.rank_is_in_doubt)
    return skipped("direct", "the matrix is too badly scaled for its rank to be told");
  const Eigen::Index rank = dense.factors.rank();
  const bool many_solutions = rank < system.a.cols();
  // A square method steps along r itself, whose part in the null space nothing removes.
  const MethodTraits& method = traits_of(summary.method);
  const bool any_will_do =
      many_solutions &&
      (summary.solution == SolutionKind::any || method.shape == Shape::hermitian || method.by_subsets ||
       options.precondition == Preconditioner::diagonal || traits_of(options.method).is_square());
  if (any_will_do) reference = problem.x;
  for (int round = 0; round < 2; ++round) reference += dense.solve(problem.residual(reference));

  const double sigma = dense.sigma;
  const double condition = (dense.is_scaled ? dense.factors.maxPivot() : system.norm) / sigma;
  const double size = std::max(norm(reference), norm(problem.start));
  const double scaled_size =
      dense.is_scaled ? norm(reference.cwiseQuotient(dense.columns.cast<Number>())) : size;
  const double own_error = 4 * dense.cut * condition * dense.columns.maxCoeff() *
                           (scaled_size + norm(problem.residual(reference).cwiseProduct(dense.rows)) / sigma);
  double allowance = dense.is_scaled ? infinity : error_from_residuals(evidence, sigma / matrix_norm_margin);
  if (many_solutions && !any_will_do && !dense.is_scaled) {
    const double dropped = rank < system.a.rows() ? dense.cut * system.norm : 0;
    allowance += method.krylov ? krylov_drift(evidence, size, dropped, sigma)
                               : landweber_drift(evidence, size, dropped);
    // An x that was moved to the least-norm one is as near it as the null vectors are exact.
    if (summary.error_estimate && (is_preconditioned(evidence) || method.is_square()))
      allowance += 10 * *summary.error_estimate * size;
  }
  // Beyond this, the working precision may rightly take the matrix for a singular one.
  if (condition * system.epsilon < 1e-2)
    allowance = std::min(allowance, claimed_error(summary) * size + problem.underflow);
  return compared_with_reference(
      "direct", problem, reference, std::min(allowance, 1e100 * size) + own_error,
      fmt::format("distance from {} direct solution (rank {}, condition number about {:.2g}{})",
                  any_will_do ? "the nearest" : "a", rank, condition, dense.is_scaled ? " once scaled" : ""));
}

}  // namespace warpsolve::detail::verification
