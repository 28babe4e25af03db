#include "solver/driver/error_estimate.hpp"

#include <algorithm>
#include <cmath>

namespace warpsolve::detail {

double View::telling_gradient() const {
  // Noise in r, or in x itself, comes into the gradient along large singular values, and is not amplified
  // twice.
  const double gradient = norms.normal_residual;
  return gradient <= 10 * rules.normal_noise(norms) ? std::min(gradient, recurrence) : gradient;
}

double View::bound(double condition, bool with_rounding) const {
  if (out_of_range) return infinity;
  const double gradient = norms.normal_residual;
  if (norms.solution == 0 && (gradient == 0 || (rules.residual_counts && norms.residual == 0))) return 0;
  const double inverse = condition / rules.matrix_norm;
  const double rounding = with_rounding ? StoppingRules::typical_rounding : 0;
  const double by_gradient =
      (telling_gradient() + rounding * rules.epsilon * rules.matrix_norm * norms.residual) * inverse;
  const double least = std::fmin(rules.residual_counts ? norms.residual : infinity, by_gradient);
  const double scaled = (least + rounding * rules.residual_noise(norms)) * inverse;
  return std::fmin(reach * scaled, coupled_reach * scaled + uncoupled_error);
}

ErrorEstimate estimate_error(const ErrorEvidence& evidence) {
  const auto relative = [&](double error) {
    error = std::fmin(error, evidence.damping_bound);
    return error == 0 ? 0 : error / evidence.solution_norm;
  };
  ErrorEstimate best;
  for (const View& view : evidence.views) {
    // A probe's figure is from below too, but is near.
    const double probed = 1.4 * view.probed_condition;
    const double seen =
        std::max({1.0, view.least_condition, evidence.method_condition / view.mismatch, probed});
    const double unseen = view.is_fully_probed ? seen : std::max(seen, evidence.assured_condition);
    // Under another scaling, the method's own bound may be far too high.
    const double by_method =
        std::fmin(evidence.method_bound, view.is_fully_probed ? view.bound(unseen) : infinity);
    ErrorEstimate found{.least = relative(view.bound(seen)), .condition = seen};
    found.likely = std::max(found.least, relative(by_method));
    // A strong preconditioner can end on a residual of zero, having shown nothing of what rounding does to x.
    found.assured = std::max(found.likely, relative(view.bound(unseen, view.mismatch == infinity)));
    const double skew = view.reach * view.norms.solution / evidence.solution_norm;
    found.due_to_scales = view.out_of_range || skew > seen || view.least_condition >= std::max(seen, 1e3);
    if (&view == evidence.views.data() || found.likely < best.likely) best = found;
  }
  return best;
}

}  // namespace warpsolve::detail
