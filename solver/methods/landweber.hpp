// Accelerated Landweber iteration for min |A x - b|:
//
//     x+ = v + omega A^H (b - A v)        v = x+ + beta (x+ - x)
//
// beta is a constant, or Nesterov's k / (k + 3) with the gradient restart of O'Donoghue and Candes, "Adaptive
// restart for accelerated gradient schemes". The restart test is a sum over all columns, so it takes effect
// one iteration late rather than costing a second pass. With Nesterov's beta, omega |A|^2 must stay under
// 4/3.
//
// The norms seen here are those at v. A stable step from v can only shrink them, but the caller confirms
// every outcome on x.
#pragma once

#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

struct SquaredNorms {
  double residual = 0;
  double normal_residual = 0;
};

/// How many iterations' norms are kept between two looks by the host.
inline constexpr std::int64_t trace_capacity = 4096;

/// Covers the error of the estimate of |A|^2, which is from below.
inline constexpr double step_margin = 1.05;

enum class Outcome : std::uint8_t { running, goal_met, stalled, diverged };

struct LandweberControl {
  double omega = 1;
  double momentum = 0;
  bool nesterov = true;
  bool adapts_step = false;
  bool stops = true;  ///< False for a fixed count, which only divergence ends.

  double matrix_squared = 0;  ///< A lower bound on |A|^2.
  double rhs_squared = 0;
  double tolerance_squared = 0;  ///< Negative turns the goals off.

  Outcome outcome = Outcome::running;
  bool step_was_reduced = false;
  std::int64_t iteration = 0;
  std::int64_t last_restart = 0;
  std::int64_t last_gain = 0;
  double first_residual_squared = 0;
  SquaredNorms latest{};
  SquaredNorms best{largest_real<double>, largest_real<double>};

  /// A stable iteration never grows the residual a millionfold.
  [[nodiscard]] WARPSOLVE_HD bool blew_up(double residual_squared) const {
    return !(residual_squared <= 1e12 * (first_residual_squared + rhs_squared));
  }
};

template <class T>
struct Landweber {
  using Value = T;
  using Real = RealOf<T>;
  /// alpha is minus the matrix's scale, and beta is 1.
  struct State : SweepScalars<T> {
    LandweberControl control;
  };
  using Totals = Sums<2>;  ///< |g|^2, and Re<g, x+ - x>

  State* state;
  const T* y;                 ///< b
  std::array<T*, 2> vectors;  ///< v, x
  SquaredNorms* trace;

  WARPSOLVE_HD void column(const State& s, T adjoint_product, std::array<T, 2>& elements,
                           Totals& sums) const {
    auto& [v, x] = elements;
    const T g = -s.alpha * adjoint_product;
    const T next = v + static_cast<Real>(s.control.omega) * g;
    const T change = next - x;
    v = next + static_cast<Real>(s.control.momentum) * change;
    // A diverging run keeps a finite x, and shows in the sums.
    if (is_finite(next)) x = next;
    sums[0] += squared_magnitude(g);
    sums[1] += real_dot(g, change);
  }

  WARPSOLVE_HD void then(State& s, double r2, const Totals& sums) const {
    LandweberControl& c = s.control;
    const double g2 = sums[0];
    const double descent = sums[1];
    if (++c.iteration == 1) c.first_residual_squared = r2;
    c.latest = {r2, g2};

    // |A^H r| / |r| is a lower bound on |A|, and an unstable mode soon makes it a sharp one.
    const bool step_too_long = c.adapts_step && c.omega * g2 > r2 && r2 > 0 && is_finite(g2);
    if (step_too_long) {
      c.matrix_squared = g2 / r2;
      c.omega = 1 / (step_margin * c.matrix_squared);
      c.step_was_reduced = true;
    }
    if (c.nesterov) {
      if (descent < 0 || step_too_long) c.last_restart = c.iteration;
      const auto k = static_cast<Real>(c.iteration - c.last_restart);
      c.momentum = k / (k + 3);
    }

    if (c.blew_up(r2) || !is_finite(g2 + descent)) {
      c.outcome = Outcome::diverged;
    } else if (meets_goal(c) && c.stops) {
      c.outcome = Outcome::goal_met;
    } else if (has_stalled(c) && c.stops) {
      c.outcome = Outcome::stalled;
    }
    s.done = c.outcome != Outcome::running;
  }

  WARPSOLVE_HD void record(const State& s) const {
    trace[(s.control.iteration - 1) % trace_capacity] = s.control.latest;
  }

 private:
  static WARPSOLVE_HD bool meets_goal(const LandweberControl& c) {
    return c.tolerance_squared >= 0 &&
           (c.latest.residual <= c.tolerance_squared * c.rhs_squared ||
            c.latest.normal_residual <= c.tolerance_squared * c.matrix_squared * c.latest.residual);
  }

  /// Momentum makes the norms ripple with a period that grows with the condition number, as the iteration
  /// count does: so the wait for a gain of 1% grows with the count.
  static WARPSOLVE_HD bool has_stalled(LandweberControl& c) {
    constexpr double gain = 0.98;
    if (c.latest.residual < gain * c.best.residual) {
      c.best.residual = c.latest.residual;
      c.last_gain = c.iteration;
    }
    if (c.latest.normal_residual < gain * c.best.normal_residual) {
      c.best.normal_residual = c.latest.normal_residual;
      c.last_gain = c.iteration;
    }
    return c.iteration - c.last_gain > 50 + c.iteration / 4;
  }
};

}  // namespace warpsolve::detail
