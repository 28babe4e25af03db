#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <warpsolve/verify.hpp>

#include "kernels/core/errors.hpp"
#include "solver/verify/checks.hpp"

namespace warpsolve {
namespace detail::verification {
namespace {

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
  const double summing = Limits::epsilon() * static_cast<double>(problem.a.rows() + problem.a.cols());
  const double allowance = pair.rounding + (2 * problem.epsilon + summing) * pair.recomputed +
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

std::vector<Check> check_norms(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  const int rhs = problem.rhs_exponent;
  const int matrix = problem.matrix_exponent;
  const double x_norm = norm(problem.x);
  const double b_norm = norm(problem.b);
  return {check_norm(evidence, {"solution_norm", summary.solution_norm, rhs - matrix, x_norm,
                                problem.underflow, x_norm, "|x|"}),
          check_norm(evidence, {"residual_norm", summary.residual_norm, rhs, found.norm, found.rounding.worst,
                                b_norm, "|b|"}),
          check_norm(evidence,
                     {"normal_residual_norm", summary.normal_residual_norm, rhs + matrix, found.normal_norm,
                      found.normal_rounding.worst, problem.matrix_norm * b_norm, "|A| |b|"})};
}

Check check_count(const Evidence& evidence) {
  const std::optional<std::int64_t> wanted = evidence.options.iterations;
  if (!wanted) refuse("the summary is of a fixed count: pass verify() the options of that solve");
  const double missing = std::abs(static_cast<double>(*wanted - evidence.summary.iterations));
  return compared("status", missing, 0, 1, "iterations run against iterations asked for");
}

Check check_inequality(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  if (!summary.stopped_by) return {"status", Verdict::failed, {}, {}, "the summary names no stopping test"};
  // Both estimates are from below, so the solver's counts as far as the verifier's leaves room for it.
  const double a_norm = std::clamp(std::ldexp(summary.matrix_norm.value_or(0), -problem.matrix_exponent),
                                   problem.matrix_norm, matrix_norm_margin * problem.matrix_norm);
  const double b_norm = norm(problem.b);
  const double product = a_norm * norm(problem.x);
  const bool converged = summary.status == Status::converged;
  const double tolerance = options.tolerance.value_or(summary.tolerance);
  if (summary.stopped_by == StoppingTest::residual) {
    const double claim = converged ? tolerance * b_norm : 10 * problem.epsilon * (product + b_norm);
    return compared("status", found.norm, claim + found.rounding.typical, b_norm, "|r| / |b|");
  }
  const double claim =
      a_norm * (converged ? tolerance * found.norm : 10 * problem.epsilon * (product + found.norm));
  return compared("status", found.normal_norm, claim + found.normal_rounding.typical, a_norm * found.norm,
                  "|A^H r| / (|A| |r|)");
}

Check check_status(const Evidence& evidence) {
  if (!evidence.summary.has_answer()) return skipped("status", "the status claims no answer");
  return evidence.summary.status == Status::completed ? check_count(evidence) : check_inequality(evidence);
}

Verification check_all(const Problem& problem, const Summary& summary, const SolveOptions& options) {
  const Evidence evidence{problem, summary, options, problem.residuals(problem.x)};
  Verification result{
      check_norms(evidence), std::ldexp(evidence.residuals.norm, problem.rhs_exponent),
      std::ldexp(evidence.residuals.normal_norm, problem.rhs_exponent + problem.matrix_exponent)};
  result.checks.push_back(check_status(evidence));
  result.checks.push_back(check_replay(evidence));
  result.checks.push_back(check_direct(evidence));
  if (summary.status == Status::breakdown) {
    for (Check& check : result.checks) check = skipped(check.name, "x could not hold the solver's iterate");
  }
  return result;
}

}  // namespace
}  // namespace detail::verification

namespace detail {

template <Scalar T>
Verification verify_operands(const CsrView<T>& matrix, const VerifyOperands<T>& vectors,
                             const Summary& summary, const SolveOptions& options) {
  if (options.start_from_x != vectors.start.has_value()) {
    refuse("verify() takes a start vector if, and only if, the options have start_from_x");
  }
  return reporting_memory_errors("verifying", [&] {
    return verification::check_all(verification::Problem(matrix, vectors), summary, options);
  });
}

#define WARPSOLVE_INSTANTIATE(T)                                                                     \
  template Verification verify_operands(const CsrView<T>&, const VerifyOperands<T>&, const Summary&, \
                                        const SolveOptions&)
WARPSOLVE_INSTANTIATE(float);
WARPSOLVE_INSTANTIATE(double);
WARPSOLVE_INSTANTIATE(std::complex<float>);
WARPSOLVE_INSTANTIATE(std::complex<double>);
#undef WARPSOLVE_INSTANTIATE

}  // namespace detail

std::string_view to_string(Verdict verdict) {
  return verdict == Verdict::passed ? "passed" : verdict == Verdict::failed ? "failed" : "skipped";
}

}  // namespace warpsolve
