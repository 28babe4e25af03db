// What every method shares with the host that drives it. All of it is in the scaled problem's units.
#pragma once

#include "kernels/core/sweep.hpp"
#include "solver/methods/common/condition.hpp"

namespace warpsolve::detail {

/// Damping counts as rows of the residual.
struct SquaredNorms {
  double residual = 0;
  double normal_residual = 0;
};

/// How many iterations' norms are kept between two looks by the host.
inline constexpr std::int64_t trace_capacity = 4096;

/// Why an iteration waits for the host, which confirms everything on x.
enum class Outcome : std::uint8_t {
  running,
  goal_met,
  noise_met,
  rounded,  ///< The norms are down to rounding level, where going on can ruin x.
  stalled,
  broke_down,
  diverged,
  limit_reached,
};

/// Decides from an iteration's norms whether to go on. Goals are squares, and a negative one is never met.
struct Monitor {
  double rhs_squared = 0;
  double matrix_squared = 0;
  double operator_squared = 0;  ///< |A|^2 once preconditioned, which is what the method's A^H r goes with.
  bool learns_norm = false;     ///< That is only a start, which the method raises as it goes.
  double residual_goal = -1;
  double normal_goal = -1;  ///< For |A^H r|^2 / (operator_squared |r|^2).
  double noise_goal = -1;
  double residual_floor = -1;  ///< For |r|^2 / (|A|^2 |x|^2 + |b|^2).
  double normal_floor = -1;    ///< Like normal_goal.
  double most_growth = 0;
  std::int64_t limit = 0;
  std::int64_t patience = -1;  ///< Iterations without a gain that make a stall; negative for no such test.
  SquaredNorms* trace = nullptr;

  Outcome outcome = Outcome::running;
  bool starting = true;  ///< The method has yet to begin, or begin again, from x.
  int restarts = 0;
  std::int64_t iteration = 0;
  std::int64_t last_gain = 0;
  SquaredNorms first{-1, -1};
  double misfit_squared = 0;
  double solution_squared = 0;
  SquaredNorms latest{};
  SquaredNorms best{largest_real<double>, largest_real<double>};

  /// `misfit` is |r|^2 without damping. The norms at a start count as no iteration.
  WARPSOLVE_HD void observe(SquaredNorms norms, double misfit, double x_squared) {
    if (!starting) ++iteration;
    starting = false;
    if (first.residual < 0) first = norms;
    latest = norms;
    misfit_squared = misfit;
    solution_squared = x_squared;
    outcome = judge(x_squared);
  }

  [[nodiscard]] WARPSOLVE_HD bool blew_up(double residual_squared) const {
    return !(residual_squared <= most_growth * (first.residual + rhs_squared));
  }
  /// The norms ripple with a period that grows with the condition number, as the iteration count does: so the
  /// wait for a gain of 1% grows with the count.
  [[nodiscard]] WARPSOLVE_HD bool has_stalled() const {
    return patience >= 0 && iteration - last_gain > patience + iteration / 4;
  }
  /// Given |A^H r|^2 / |r|^2.
  [[nodiscard]] WARPSOLVE_HD bool meets_normal_goal(double gain_squared) const {
    return gain_squared <= std::fmax(normal_goal, normal_floor) * operator_squared;
  }

 private:
  WARPSOLVE_HD Outcome judge(double x_squared) {
    const auto [r2, g2] = latest;
    if (patience >= 0) note_gains();
    if (blew_up(r2)) return Outcome::diverged;
    if (iteration >= limit) return Outcome::limit_reached;
    if (residual_floor >= 0 && (r2 <= residual_floor * (matrix_squared * x_squared + rhs_squared) ||
                                g2 <= normal_floor * operator_squared * r2))
      return Outcome::rounded;
    if (misfit_squared <= noise_goal) return Outcome::noise_met;
    if (r2 <= residual_goal || (normal_goal >= 0 && g2 <= normal_goal * operator_squared * r2))
      return Outcome::goal_met;
    return has_stalled() ? Outcome::stalled : Outcome::running;
  }

  WARPSOLVE_HD void note_gains() {
    constexpr double gain = 0.98;
    if (latest.residual < gain * best.residual) {
      best.residual = latest.residual;
      last_gain = iteration;
    }
    if (latest.normal_residual < gain * best.normal_residual) {
      best.normal_residual = latest.normal_residual;
      last_gain = iteration;
    }
  }
};

/// The problem's numbers. Its arrays are in operands.hpp.
struct Terms {
  double scale = 1;  ///< The stored matrix times this is the working one.
  double unit = 1;   ///< The length that stands for 1 in stored vectors.
  double damp = 0;
  double l1 = 0;        ///< The least that is not zero, where it varies.
  double l1_scale = 0;  ///< Each element's factor times this is its own.
  double tv = 0;
  double lower = -infinity;
  double upper = infinity;
  double bound_scale = 1;  ///< The user's x, and so the stored bounds, times this are the working ones.
};

/// Covers the error of the estimate of |A|^2, which is from below.
inline constexpr double step_margin = 1.05;

/// Landweber's parameters.
struct Stepping {
  double omega = 1;
  double momentum = 0;
  bool nesterov = true;
  bool adapts = false;
  bool was_reduced = false;
  std::int64_t last_restart = 0;
};

struct Control {
  Terms terms;
  Monitor monitor;
  Stepping stepping;
  ConditionEstimate condition;
};

/// Each method's State derives from this. What it adds starts as zeros.
template <class T>
// NOLINTNEXTLINE(misc-multiple-inheritance): the kernels see one base, and the driver the other.
struct MethodState : SweepScalars<T>, Control {
  [[nodiscard]] WARPSOLVE_HD RealOf<T> scale() const { return static_cast<RealOf<T>>(terms.scale); }
  [[nodiscard]] WARPSOLVE_HD RealOf<T> damp() const { return static_cast<RealOf<T>>(terms.damp); }

  WARPSOLVE_HD void observe(SquaredNorms norms, double misfit, double x_squared) {
    monitor.observe(norms, misfit, x_squared);
    this->done = monitor.outcome != Outcome::running;
  }
  WARPSOLVE_HD void learn_operator_norm() {
    if (monitor.learns_norm)
      monitor.operator_squared = std::fmax(monitor.operator_squared, condition.largest_squared());
  }
  WARPSOLVE_HD void stop(Outcome outcome) {
    monitor.outcome = outcome;
    this->done = true;
  }
  WARPSOLVE_HD void record() const {
    if (monitor.trace != nullptr && monitor.iteration > 0)
      monitor.trace[(monitor.iteration - 1) % trace_capacity] = monitor.latest;
  }
};

/// For a method that never forms A^H r. No test on it holds.
inline constexpr double not_formed = std::numeric_limits<double>::quiet_NaN();

/// A failing run keeps a finite x, and shows in its norms.
template <class T>
WARPSOLVE_HD T finite_or(T next, T old) {
  return is_finite(next) ? next : old;
}

}  // namespace warpsolve::detail
