#include <algorithm>
#include <cmath>
#include <cstdint>

#include "solver/verify/checks.hpp"

namespace warpsolve::detail::verification {
namespace {

/// The norms of one replayed iteration.
struct Step {
  double momentum = 0;
  double iterate = 0;
  double gradient = 0;
  double change = 0;
  double descent = 0;  ///< Re <gradient, change>; below zero, Nesterov's sequence restarts.
  std::int64_t since_restart = 0;
  std::int64_t remaining = 0;
};

/// A bound on the distance between the replay and a faithful run in the working precision.
class Drift {
 public:
  Drift(const Evidence& evidence, double omega)
      : epsilon_((evidence.problem.proximal.has_any() ? 3 : 1) * evidence.problem.system->epsilon),
        omega_(omega),
        overshoot_(std::max(omega * std::pow(evidence.problem.system->norm, 2) - 1, 0.0)),
        restarts_(!evidence.options.momentum) {
    const Rounding first = evidence.problem.residuals(evidence.problem.start, omega).normal_rounding;
    const Rounding last = evidence.residuals.normal_rounding;
    gradient_error_ = std::max(first.typical, last.typical);
    offset_ = 2 * omega * std::max(first.worst, last.worst) + evidence.problem.underflow;
  }

  void add(const Step& step) {
    // Where A is small nothing damps an error: momentum carries it on, and the iterations add up.
    const double kick = epsilon_ * step.iterate + omega_ * gradient_error_;
    velocity_ = step.momentum * velocity_ + kick;
    distance_ = growth(step.momentum) * distance_ + velocity_;
    if (!restarts_) return;

    const double doubt = 4 * kick / omega_ * step.change + step.gradient * velocity_;
    const bool close_call = std::abs(step.descent) <= doubt;
    // Each run may then cover the rest of the way differently, and one that did not restart coasts on.
    if (parted_) detour_ += 2 * step.change;
    parted_ = parted_ || close_call;
    if (parted_ && step.descent < 0) {
      detour_ += step.change * static_cast<double>(std::min(step.since_restart, step.remaining));
    }
  }

  [[nodiscard]] double bound() const { return offset_ + distance_ + detour_; }
  [[nodiscard]] bool parted() const { return parted_; }

 private:
  /// Above 1 if the step is too long for the largest singular value.
  [[nodiscard]] double growth(double momentum) const {
    const double half = overshoot_ * (1 + momentum) / 2;
    return std::max(1.0, half + std::sqrt(half * half + overshoot_ * momentum));
  }

  double epsilon_;
  double omega_;
  double overshoot_;
  bool restarts_;
  double gradient_error_ = 0;
  double offset_ = 0;
  double velocity_ = 0;
  double distance_ = 0;
  double detour_ = 0;
  bool parted_ = false;
};

Vector replay(const Evidence& evidence, double omega, Drift& drift) {
  const Problem& problem = evidence.problem;
  const std::int64_t count = evidence.summary.iterations;
  Vector x = problem.start;
  Vector v = x;
  double momentum = evidence.options.momentum.value_or(0);
  std::int64_t since_restart = 0;
  for (std::int64_t done = 1; done <= count; ++done) {
    Vector gradient = problem.system->adjoint_times(problem.residual(v));
    const Vector next = problem.proximal.minimise(v + omega * gradient, omega);
    if (problem.proximal.has_any()) gradient = (next - v) / omega;
    const Vector change = next - x;
    x = next;
    v = next + momentum * change;
    const double descent = gradient.dot(change).real();
    drift.add({momentum, norm(x), norm(gradient), norm(change), descent, since_restart, count - done});
    if (!evidence.options.momentum) {
      // As in the solver, a restart acts on the next iteration's momentum.
      since_restart = descent < 0 ? 0 : since_restart + 1;
      momentum = static_cast<double>(since_restart) / static_cast<double>(since_restart + 3);
    }
  }
  return x;
}

const char* why_no_replay(const Evidence& evidence) {
  const Summary& summary = evidence.summary;
  if (!evidence.options.iterations) return "the number of iterations was not fixed";
  if (traits_of(summary.method).krylov) return "rounding soon parts any two runs of a Krylov method";
  if (evidence.options.tv > 0) return "the steps on the total variation are inexact, in the solver's own way";
  if (evidence.options.prox) return "a prox need not give the same result twice, nor damp an error";
  if (summary.status == Status::diverged) return "the run diverged";
  if (summary.step_was_reduced)
    return "the automatic step was shortened on the way, at unrecorded iterations";
  if (!evidence.options.step && !std::isnormal(summary.step.value_or(0))) {
    return "the automatic step is beyond the range of double";
  }
  return is_too_long_to_replay(evidence) ? "it would take minutes" : nullptr;
}

Check compare_with_replay(const Evidence& evidence, double omega) {
  Drift drift(evidence, omega);
  const Vector reference = replay(evidence, omega, drift);
  if (!std::isfinite(drift.bound())) return skipped("replay", "the replay or its allowance overflows");
  return compared_with_reference("replay", evidence.problem, reference, drift.bound(),
                                 drift.parted() ? "distance from the replayed iterate, after a restart "
                                                  "test within rounding of zero"
                                                : "distance from the replayed iterate");
}

/// One over each column's norm, or over the largest in its cone.
RealVector preconditioner(const Problem& problem) {
  RealVector factors = problem.system->column_norms();
  std::int64_t first = 0;
  for (const std::int64_t size : problem.proximal.cones) {
    auto cone = factors.segment(first, size);
    cone.setConstant(cone.maxCoeff());
    first += size;
  }
  for (double& factor : factors) factor = factor > 0 ? 1 / factor : 1;
  return factors;
}

}  // namespace

Check check_replay(const Evidence& evidence) {
  if (traits_of(evidence.summary.method).by_subsets) return check_replay_by_subsets(evidence);
  if (const char* reason = why_no_replay(evidence)) return skipped("replay", reason);
  const auto& [problem, summary, options, found] = evidence;
  const double step = options.step ? *options.step : *summary.step;
  if (!is_preconditioned(evidence)) {
    return compare_with_replay(evidence, std::ldexp(step, 2 * problem.system->exponent));
  }
  // The preconditioned iteration is the plain one on scaled columns, whose step has no unit.
  const RealVector factors = preconditioner(problem);
  const ReferenceMatrix system = problem.system->with_scaled_columns(factors);
  const Problem scaled = problem.with_scaled_columns(system, factors);
  return compare_with_replay({scaled, summary, options, scaled.residuals(scaled.x, step)}, step);
}

}  // namespace warpsolve::detail::verification
