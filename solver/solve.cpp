#include "solver/solve.hpp"

#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "kernels/core/errors.hpp"
#include "solver/batches.hpp"
#include "solver/matrix_norm.hpp"
#include "solver/stopping.hpp"
#include "solver/stopwatch.hpp"
#include "solver/warnings.hpp"

namespace warpsolve::detail {
namespace {

class Solve {
 public:
  Solve(Engine& engine, const Setup& setup, const SolveOptions& options)
      : engine_(engine),
        options_(options),
        single_(is_single(setup.scalar)),
        fixed_count_(options.iterations.has_value()),
        exponents_{matrix_exponent(engine, setup.scalar)},
        trace_(options.record_history ? trace_capacity : 0) {
    summary_.setup = setup;
    summary_.tolerance = options.tolerance.value_or(single_ ? 1e-5 : 1e-10);
  }

  Summary run(const void* b, void* x) && {
    const bool needs_norm = !fixed_count_ || !options_.step;
    if (needs_norm) control_.matrix_squared = scaled_squared_norm(engine_, summary_.setup.scalar);
    load(b, options_.start_from_x ? x : nullptr);
    prepare_control();
    summary_.status = iterate();
    const Measurement norms = measurement();
    if (control_.iteration > 0 && control_.blew_up(norms.residual * norms.residual)) {
      summary_.status = Status::diverged;
    }
    if (engine_.store(x) > rules().epsilon * norms.solution && summary_.status != Status::diverged) {
      summary_.status = Status::breakdown;
      summary_.stopped_by.reset();
    }
    const bool grew = residual_grew(norms);
    if (control_.step_was_reduced) engine_.matrix_squared = control_.matrix_squared;
    if (needs_norm || grew || summary_.status == Status::diverged) {
      summary_.matrix_norm = matrix_norm(engine_, summary_.setup.scalar);
    }
    report(norms);
    add_warnings(summary_, options_, grew);
    summary_.seconds = clock_.seconds();
    return std::move(summary_);
  }

 private:
  void load(const void* b, const void* start) {
    Engine::InputNorms norms = engine_.load(b, start);
    if (!std::isfinite(norms.rhs)) refuse("b holds a NaN or an infinity, or its norm overflows");
    if (!std::isfinite(norms.start))
      refuse("the start vector holds a NaN or an infinity, or its norm overflows");
    // No relative test can hold on the way to zero, and zero is the least-norm answer.
    if (norms.rhs == 0 && norms.start > 0 && !fixed_count_) norms = engine_.load(b, nullptr);

    const int start_exponent = norms.start > 0 ? std::ilogb(norms.start) + exponents_.matrix : 0;
    const int size = norms.rhs > 0 ? std::ilogb(norms.rhs) : start_exponent;
    // The products use the matrix unscaled, which takes up part of a float's range.
    const int most_excess =
        single_ ? std::min(60, 110 - std::abs(exponents_.matrix + exponents_.unit())) : 200;
    if (norms.start > 0 && start_exponent - size > most_excess) {
      refuse("the start vector, of norm {:.3g}, is too large beside b to refine in {}: start from zero",
             norms.start, to_string(summary_.setup.scalar));
    }
    exponents_.rhs = size - exponents_.unit();
    summary_.rhs_norm = norms.rhs;
    engine_.scale_inputs(exponents_);
  }

  void prepare_control() {
    const double automatic = control_.matrix_squared > 0 ? 1 / (step_margin * control_.matrix_squared) : 1;
    control_.omega = options_.step ? std::ldexp(*options_.step, 2 * exponents_.matrix) : automatic;
    control_.adapts_step = !options_.step;
    control_.momentum = options_.momentum.value_or(0);
    control_.nesterov = !options_.momentum;
    control_.stops = !fixed_count_;
    control_.rhs_squared = squared_magnitude(rules().rhs_norm);
    control_.tolerance_squared = squared_magnitude(summary_.tolerance);
  }

  Status iterate() {
    const std::int64_t limit = options_.iterations.value_or(options_.max_iterations);
    const double time_limit = options_.time_limit.value_or(std::numeric_limits<double>::infinity());
    BatchSizer batches(engine_.facts().seconds_per_sweep);
    while (control_.iteration < limit) {
      const double began = clock_.seconds();
      if (options_.cancel.stop_requested()) return Status::cancelled;
      if (began >= time_limit) return Status::time_limit;
      const std::int64_t before = control_.iteration;
      const std::int64_t count = batches.next(!fixed_count_, began, time_limit - began);
      engine_.iterate(control_, std::min(count, limit - before), trace_);
      measured_.reset();
      batches.observe(control_.iteration - before, clock_.seconds() - began);
      publish_progress(before);
      if (const auto status = judge_outcome()) return *status;
    }
    if (fixed_count_) return Status::completed;
    summary_.stopped_by = rules().converged(measurement());
    return summary_.stopped_by ? Status::converged : Status::iteration_limit;
  }

  /// Confirms on x what the iteration saw at v, or sets it going again.
  std::optional<Status> judge_outcome() {
    const Outcome outcome = std::exchange(control_.outcome, Outcome::running);
    if (outcome == Outcome::running) return std::nullopt;
    if (outcome == Outcome::diverged) return Status::diverged;
    summary_.stopped_by = rules().converged(measurement());
    if (summary_.stopped_by) return Status::converged;
    if (outcome == Outcome::stalled) {
      summary_.stopped_by = rules().at_rounding_level(measurement(), residual_at_last_stall_);
      if (summary_.stopped_by) return Status::precision_limit;
      residual_at_last_stall_ = measurement().residual;
      control_.last_gain = control_.iteration;
    } else {
      // Aim lower. Goals that rounding keeps meeting falsely are dropped, and the next stall decides.
      constexpr int most_false_alarms = 8;
      control_.tolerance_squared = ++false_alarms_ < most_false_alarms ? control_.tolerance_squared / 2 : -1;
    }
    return std::nullopt;
  }

  void publish_progress(std::int64_t before) {
    if (options_.record_history) {
      for (std::int64_t k = before; k < control_.iteration; ++k) {
        summary_.history.push_back(unscaled(k + 1, trace_[k % trace_capacity]));
      }
    }
    if (options_.on_progress) options_.on_progress(unscaled(control_.iteration, control_.latest));
  }

  [[nodiscard]] Progress unscaled(std::int64_t iteration, SquaredNorms norms) const {
    return {iteration, std::ldexp(std::sqrt(norms.residual), exponents_.rhs),
            std::ldexp(std::sqrt(norms.normal_residual), exponents_.rhs + exponents_.matrix)};
  }

  /// Measured against b too, so that noise around an exact start is no growth.
  [[nodiscard]] bool residual_grew(const Measurement& norms) const {
    const double at_start = std::sqrt(control_.first_residual_squared);
    return control_.iteration > 0 && norms.residual > 1.01 * at_start + 1e-3 * rules().rhs_norm;
  }

  void report(const Measurement& norms) {
    summary_.iterations = control_.iteration;
    summary_.residual_norm = std::ldexp(norms.residual, exponents_.rhs);
    summary_.normal_residual_norm = std::ldexp(norms.normal_residual, exponents_.rhs + exponents_.matrix);
    summary_.solution_norm = std::ldexp(norms.solution, exponents_.solution());
    summary_.step = options_.step.value_or(std::ldexp(control_.omega, -2 * exponents_.matrix));
    summary_.step_was_reduced = control_.step_was_reduced;
  }

  [[nodiscard]] StoppingRules rules() const {
    return {summary_.tolerance, single_ ? epsilon<float> : epsilon<double>,
            std::sqrt(control_.matrix_squared), std::ldexp(summary_.rhs_norm, -exponents_.rhs),
            summary_.setup.rows};
  }

  Measurement measurement() {
    if (!measured_) measured_ = engine_.measure();
    return *measured_;
  }

  Stopwatch clock_;
  Engine& engine_;
  const SolveOptions& options_;
  bool single_;
  bool fixed_count_;
  Exponents exponents_;
  std::vector<SquaredNorms> trace_;
  LandweberControl control_;
  std::optional<Measurement> measured_;
  int false_alarms_ = 0;
  double residual_at_last_stall_ = std::numeric_limits<double>::infinity();
  Summary summary_;
};

}  // namespace

Summary solve(Engine& engine, const Setup& setup, const void* b, void* x, const SolveOptions& options) {
  return Solve(engine, setup, options).run(b, x);
}

}  // namespace warpsolve::detail
