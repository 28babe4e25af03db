// The end of an accelerated gradient step, which all of Landweber's variants share.
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

struct LandweberSums {
  double misfit;
  double v_squared;
  double scaled_g_squared;  ///< |D g|^2
  double step_squared;      ///< Of the proximal step over its length, which stands for D g.
  double descent;           ///< That step's inner product with x+ - x.
};

template <class T>
WARPSOLVE_HD void finish_landweber_iteration(MethodState<T>& s, const LandweberSums& sums) {
  const double r2 = sums.misfit + s.terms.damp * s.terms.damp * sums.v_squared;
  s.observe({r2, sums.step_squared}, sums.misfit, 0);
  if (!is_finite(sums.step_squared + sums.descent)) s.stop(Outcome::diverged);

  // |D g| / |r| is a lower bound on |A D|, and an unstable mode soon makes it a sharp one.
  Stepping& c = s.stepping;
  const double g2 = sums.scaled_g_squared;
  const bool step_too_long = c.adapts && c.omega * g2 > r2 && r2 > 0 && is_finite(g2);
  if (step_too_long) {
    c.omega = r2 / (step_margin * g2);
    c.was_reduced = true;
  }
  if (c.nesterov) {
    if (sums.descent < 0 || step_too_long) c.last_restart = s.monitor.iteration;
    const auto k = static_cast<RealOf<T>>(s.monitor.iteration - c.last_restart);
    c.momentum = k / (k + 3);
  }
}

/// Takes the step to `next`, and returns x+ - x.
template <class T>
WARPSOLVE_HD T accelerate(const Stepping& stepping, T next, T& v, T& x) {
  const T change = next - x;
  v = next + static_cast<RealOf<T>>(stepping.momentum) * change;
  if (is_finite(next)) x = next;  // A diverging run keeps a finite x, and shows in the sums.
  return change;
}

}  // namespace warpsolve::detail
