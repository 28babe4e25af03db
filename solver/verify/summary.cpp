// The checks of what a summary says about x.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"
#include "solver/verify/checks.hpp"

namespace warpsolve::detail::verification {
namespace {

/// Both estimates are from below, so the solver's counts as far as the verifier's leaves room for it.
double accepted_matrix_norm(const ReferenceMatrix& system, const Summary& summary) {
  if (!summary.matrix_norm || !std::isfinite(*summary.matrix_norm)) return system.norm;
  return std::clamp(std::ldexp(*summary.matrix_norm, -system.exponent), system.norm / matrix_norm_margin,
                    system.norm * matrix_norm_margin);
}

/// One of the summary's norms beside its recomputed value.
struct ReportedNorm {
  const char* name;
  double reported;
  int exponent;  ///< From the problem's scale to the summary's.
  double recomputed;
  double rounding;
  double unit;
  const char* unit_name;
};

Check check_norm(const Evidence& evidence, const ReportedNorm& pair) {
  using Limits = std::numeric_limits<double>;
  const Problem& problem = evidence.problem;
  const double summing =
      Limits::epsilon() * (problem.system->all_rows + static_cast<double>(problem.system->a.cols()));
  const double allowance = pair.rounding + (2 * problem.system->epsilon + summing) * pair.recomputed +
                           std::ldexp(Limits::denorm_min(), -pair.exponent);
  if (!std::isfinite(pair.reported) && problem.x.allFinite()) {
    if (evidence.summary.status == Status::diverged) return skipped(pair.name, "the run overflowed");
    if (std::isinf(std::ldexp(pair.recomputed + allowance, pair.exponent))) {
      return skipped(pair.name, "the norm is beyond the range of double");
    }
  }
  if (pair.reported == 0 && pair.unit > 0 &&
      std::ldexp(std::max(pair.unit, pair.recomputed), pair.exponent) == 0) {
    return skipped(pair.name, "the norm is below the range of double");
  }
  const double difference = std::abs(std::ldexp(pair.reported, -pair.exponent) - pair.recomputed);
  return compared(pair.name, difference, allowance, pair.unit,
                  fmt::format("reported against recomputed, over {}", pair.unit_name));
}

Check check_count(const Evidence& evidence) {
  const std::optional<std::int64_t> wanted = evidence.options.iterations;
  if (!wanted) refuse("the summary is of a fixed count: pass verify() the options of that solve");
  if (evidence.summary.iterations < *wanted && is_hybrid(evidence.options, 1)) {
    const ReferenceMatrix& system = *evidence.problem.system;
    const double unit = system.norm * system.row_norm(evidence.problem.b);
    return compared("status", evidence.residuals.normal_norm, std::sqrt(system.epsilon) * unit, unit,
                    "|A^H r| / (|A| |b|), as only an exhausted Krylov space ends a run early");
  }
  const double missing = std::abs(static_cast<double>(*wanted - evidence.summary.iterations));
  return compared("status", missing, 0, 1, "iterations run against iterations asked for");
}

Check check_noise(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  if (!options.noise)
    refuse("the summary is of a stop at the noise level: pass verify() the options of that solve");
  const double noise =
      std::min(std::ldexp(*options.noise, -problem.rhs_exponent), std::numeric_limits<double>::max() / 2);
  return compared("status", found.misfit, noise + found.rounding.typical, noise, "|r| / noise");
}

Check check_inequality(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  if (!summary.stopped_by) return {"status", Verdict::failed, {}, {}, "the summary names no stopping test"};
  const char* const unknown = problem.proximal.why_incomplete();
  const ReferenceMatrix& system = *problem.system;
  const double a_norm = std::max(system.norm, accepted_matrix_norm(system, summary));
  const double b_norm = problem.system->row_norm(problem.b);
  const double product = a_norm * norm(problem.x);
  const bool converged = summary.status == Status::converged;
  const double tolerance = options.tolerance.value_or(summary.tolerance);
  // With l1, an x that fits b exactly need not be the minimum.
  if (summary.stopped_by == StoppingTest::residual && !problem.proximal.has_kinks()) {
    const double claim = converged ? tolerance * b_norm : 10 * system.epsilon * (product + b_norm);
    return compared("status", found.norm, claim + found.rounding.typical, b_norm, "|r| / |b|");
  }
  if (unknown != nullptr) return skipped("status", unknown);
  return compared("status", found.normal_norm, claimed_normal_norm(evidence), a_norm * found.norm,
                  problem.proximal.has_any() ? "|proximal gradient| / (|A| |r|)" : "|A^H r| / (|A| |r|)");
}

}  // namespace

double claimed_normal_norm(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  const ReferenceMatrix& system = *problem.system;
  const double a_norm = std::max(system.norm, accepted_matrix_norm(system, summary));
  const double noise = system.epsilon * (a_norm * norm(problem.x) + found.norm);
  const double tolerance = options.tolerance.value_or(summary.tolerance);
  return a_norm * (summary.status == Status::converged ? tolerance * found.norm + noise : 10 * noise) +
         found.normal_rounding.typical;
}

Evidence gather_evidence(const Problem& problem, const Summary& summary, const SolveOptions& options) {
  // The step at which Summary::normal_residual_norm is defined.
  const double a_norm = accepted_matrix_norm(*problem.system, summary);
  double step = a_norm > 0 ? 1 / (1.05 * a_norm * a_norm) : 1;
  // A denoiser's fixed point depends on the step.
  if (options.prox && std::isnormal(summary.step.value_or(0)))
    step = std::ldexp(*summary.step, 2 * problem.system->exponent);
  return {problem, summary, options, problem.residuals(problem.x, step)};
}

std::vector<Check> check_norms(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  const int rhs = problem.rhs_exponent;
  const int matrix = problem.system->exponent;
  const double x_norm = norm(problem.x);
  const double b_norm = problem.system->row_norm(problem.b);
  const bool lacks_step =
      traits_of(summary.method).by_subsets && problem.proximal.has_any() && options.iterations;
  const char* const unknown = lacks_step
                                  ? "a fixed number of passes finds no matrix norm to set the proximal step"
                                  : problem.proximal.why_incomplete();
  return {check_norm(evidence, {"solution_norm", summary.solution_norm, rhs - matrix, x_norm,
                                problem.underflow, x_norm, "|x|"}),
          check_norm(evidence, {"residual_norm", summary.residual_norm, rhs, found.misfit,
                                found.rounding.worst, b_norm, "|b|"}),
          unknown != nullptr
              ? skipped("normal_residual_norm", unknown)
              : check_norm(evidence, {"normal_residual_norm", summary.normal_residual_norm, rhs + matrix,
                                      found.normal_norm, found.normal_rounding.worst,
                                      problem.system->norm * b_norm, "|A| |b|"})};
}

Check check_status(const Evidence& evidence) {
  if (!evidence.summary.has_answer()) return skipped("status", "the status claims no answer");
  if (evidence.summary.status == Status::completed) return check_count(evidence);
  return evidence.summary.status == Status::noise_level ? check_noise(evidence) : check_inequality(evidence);
}

Check check_damping(const Evidence& evidence, std::size_t column) {
  const auto& [problem, summary, options, found] = evidence;
  if (column < options.dampings.size()) {
    return compared("damping", std::abs(summary.damp - options.damp), 0, options.damp,
                    "the reported damping against the given one");
  }
  if (options.damp_rule == DampingRule::gcv)
    return skipped("damping", "cross-validation's choice depends on the solver's Krylov space");
  if (!options.noise)
    refuse("the discrepancy rule needs the noise level: pass verify() the options of that solve");
  if (!summary.has_answer()) return skipped("damping", "the status claims no answer");
  const double noise = std::ldexp(*options.noise, -problem.rhs_exponent);
  Check check = compared("damping", std::abs(found.misfit - noise), 1e-3 * noise + found.rounding.worst,
                         noise, "|r| against the noise level");
  // |r| rises with the damping, from that of the least-squares solution to that of the start.
  const double unfitted = problem.residuals(problem.start, 1).misfit;
  const bool out_of_reach = found.misfit > noise ? summary.damp <= std::sqrt(problem.system->epsilon) *
                                                                       summary.matrix_norm.value_or(0)
                                                 : unfitted <= noise && found.misfit >= (1 - 1e-3) * unfitted;
  if (check.verdict == Verdict::failed && out_of_reach) {
    check.verdict = Verdict::skipped;
    check.note += ": no damping makes them equal";
  }
  return check;
}

/// Each element or cone is judged by its own size, so that large ones hide nothing.
Check check_feasibility(const Evidence& evidence) {
  const Problem& problem = evidence.problem;
  const std::span<const std::int64_t> cones = problem.proximal.cones;
  const Vector nearest = problem.proximal.project(problem.x);
  double worst = problem.x.allFinite() ? 0 : 1;
  for (std::int64_t first = 0, k = 0; first < problem.x.size(); ++k) {
    const std::int64_t size = cones.empty() ? 1 : cones[k];
    const Vector found = problem.x.segment(first, size);
    const Vector wanted = nearest.segment(first, size);
    const double summing = std::numeric_limits<double>::epsilon() * static_cast<double>(size - 1);
    const double distance = norm(found - wanted) - problem.underflow;
    if (distance > 0) worst = std::max(worst, distance / std::max(norm(found), norm(wanted)) - summing);
    first += size;
  }
  return compared("feasibility", worst, 4 * problem.system->epsilon, 1,
                  cones.empty() ? "the furthest element from its bounds, over its size"
                                : "the furthest part of x from its cone, over its size");
}

}  // namespace warpsolve::detail::verification
