#include "solver/driver/report.hpp"

#include <algorithm>
#include <cmath>

#include "solver/driver/warnings.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

/// Whether x lost more to the type's range than to its rounding.
bool is_out_of_range(const Problem& problem, const System& system, const Measurement& norms) {
  return system.scalars().loss > problem.matrix.precision().epsilon() * norms.solution;
}

Ending ending_of(const Problem& problem, const System& system, const Judge& judge, Summary& summary) {
  const Assessment& assessment = judge.assessment();
  const Measurement& norms = assessment.norms();
  const View& view = assessment.views().front();
  const Monitor& monitor = system.control().monitor;
  const double residual = assessment.watched_residual();
  const bool ran = monitor.first.residual >= 0;
  // A pass over subsets sees its first misfit once x has begun to move.
  const double first = problem.method.by_subsets ? std::max(monitor.first.residual, monitor.rhs_squared)
                                                 : monitor.first.residual;
  summary.status = judge.status();
  if (ran && !problem.method.krylov && monitor.blew_up(residual * residual))
    summary.status = Status::diverged;
  const Ending ending{
      .accuracy = judge.accuracy(),
      // Measured against b too, so that noise around an exact start is no growth.
      .residual_grew = ran && !has_kinks(problem.options) &&
                       residual > 1.01 * std::sqrt(first) + 1e-3 * std::sqrt(monitor.rhs_squared),
      .out_of_range = is_out_of_range(problem, system, norms) && summary.status != Status::diverged,
      .singular = problem.method.is_square() && judge.looks_singular(1e-2),
      .inconsistent = judge.is_stationary() || (judge.stopped_by() == StoppingTest::normal_residual &&
                                                (system.unreachable() > 0 || !judge.is_solved())),
      .ill_posed = judge.is_ill_posed(),
      // Rounding level is relative to x, and means nothing for one so large that zero would do better.
      .worse_than_zero = summary.status == Status::precision_limit && !is_proximal(problem.options) &&
                         (view.norms.residual > 1.01 * view.rules.rhs_norm ||
                          (system.unreachable() > 0 && norms.residual > 1.01 * assessment.rules().rhs_norm)),
      .not_finite = !norms.finite,
      .uneven = problem.scales && !problem.scales->is_even() && !problem.is_preconditioned(),
      .has_strayed = problem.attempt.has_strayed,
      .adjoint_error = problem.adjoint_error,
      .noise = system.noise(),
      .has_settled = problem.method.by_subsets && monitor.iteration < problem.options.max_iterations};
  if (ending.out_of_range || ending.worse_than_zero) summary.status = Status::breakdown;
  return ending;
}

}  // namespace

void report(const Solve& solve, const Problem& problem, const System& system, const Judge& judge,
            Summary& summary) {
  const SolveOptions& options = problem.options;
  const Measurement& norms = judge.assessment().norms();
  const Exponents exponents = system.exponents();
  const Stepping& stepping = system.control().stepping;
  Ending ending = ending_of(problem, system, judge, summary);
  summary.stopped_by = summary.has_answer() ? judge.stopped_by() : std::nullopt;
  summary.method = problem.attempt.method;
  if (summary.abandoned_method == summary.method) summary.abandoned_method.reset();
  summary.precondition =
      problem.applied && !problem.inverse.op ? Preconditioner::diagonal : problem.attempt.precondition;
  if (problem.inverse.op && !problem.inverse.multigrid.cycle) summary.precondition = Preconditioner::ilu;
  if (problem.inverse.multigrid.cycle) summary.multigrid = problem.inverse.multigrid.summary;
  summary.solution = problem.solution();
  summary.tolerance = problem.tolerance();
  summary.rhs_norm = std::ldexp(judge.assessment().rules().rhs_norm, exponents.residual());
  summary.residual_norm = std::ldexp(norms.misfit, exponents.residual());
  summary.normal_residual_norm = std::ldexp(norms.normal_residual, exponents.normal_residual());
  if (is_proximal(options) && !needs_norm(options)) summary.normal_residual_norm = not_formed;
  summary.solution_norm = std::ldexp(norms.solution, exponents.solution());
  summary.condition_estimate =
      solve.is_probe ? ending.accuracy.condition : condition_estimate(problem, system);
  if (problem.runs_to_tolerance() && std::isfinite(ending.accuracy.error) && !ending.out_of_range)
    summary.error_estimate = ending.accuracy.error;

  summary.damp = options.damp;
  ending.has_penalty_rows = solve.systems.has_penalty_rows;
  if (options.method == Method::mlem) ending.coverage = problem.matrix.subsets(options).coverage();
  if (const Subsets* subsets = problem.operands.subsets) {
    summary.subsets = static_cast<int>(subsets->each.size());
  } else if (!problem.method.krylov) {
    summary.step = options.step.value_or(std::ldexp(stepping.omega, problem.step_exponent()));
  }
  summary.step_was_reduced = stepping.was_reduced;
  if (stepping.was_reduced) problem.raise_squared_norm(1 / (step_margin * stepping.omega));
  if (needs_norm(options) || ending.residual_grew || summary.status == Status::diverged) {
    summary.matrix_norm = std::ldexp(std::sqrt(std::fmax(problem.squared_norm(), system.matrix_squared())),
                                     exponents.matrix_norm());
    ending.safe_step =
        std::ldexp(1 / (step_margin * problem.squared_norm_with_scaling()), problem.step_exponent());
  }
  if (!solve.is_probe) add_warnings(summary, options, ending);
}

}  // namespace warpsolve::detail
