#include "solver/driver/assessment.hpp"

#include <algorithm>
#include <cmath>

#include "solver/options/terms.hpp"

namespace warpsolve::detail {

std::optional<double> condition_estimate(const Problem& problem, const System& system) {
  const ConditionEstimate& found = system.control().condition;
  if (found.inverse_squared() == 0) return std::nullopt;
  const double known = problem.is_preconditioned() ? 0 : problem.matrix_squared;
  if (problem.method.spectrum == Spectrum::of_square_root)
    return std::max(found.largest_squared(), std::sqrt(known)) * found.inverse_squared();
  return std::sqrt(std::max(found.largest_squared(), known) * found.inverse_squared());
}

Assessment::Assessment(const Problem& problem, const System& system, std::int64_t rows,
                       const Measurement& measured, bool thorough)
    : problem_(problem),
      system_(system),
      plain_{{problem.tolerance(), problem.matrix.precision().epsilon(), std::sqrt(system.matrix_squared()),
              system.rhs_norm(), rows, !has_kinks(problem.options)},
             measured},
      viewer_(problem, system, plain_.rules, measured),
      norms_(measured),
      rules_(plain_.rules),
      thorough_(thorough) {
  for (double* norm : {&norms_.misfit, &norms_.residual, &rules_.rhs_norm})
    *norm = std::hypot(*norm, system.unreachable());
  add_views();
}

void Assessment::add_views() {
  if (!thorough_ || !problem_.scales || !plain_.norms.finite) {
    views_[view_count_++] = plain_;
    if (problem_.operands.recipe.applies_operator) views_[0].mismatch = infinity;
    if (problem_.matrix.facts().matrix_free) views_[0].sides = problem_.sides;
  } else {
    if (problem_.sides != Sides::columns) views_[view_count_++] = viewer_.by_rows(*problem_.scales);
    // A square method forms no gradient to bring down, and scaled rows change which x makes it vanish.
    const bool may_be_stationary =
        problem_.method.is_square() ? documented_test() == StoppingTest::normal_residual && !problem_.applied
                                    : !problem_.scales_rows();
    if (view_count_ == 0 || (may_be_stationary && !scaled_test()))
      views_[view_count_++] = viewer_.by_columns();
  }
  const Monitor& monitor = system_.control().monitor;
  for (std::size_t k = 0; k < view_count_; ++k) {
    View& view = views_.at(k);
    const bool is_unaided =
        !system_.has_users_start() && !is_proximal(problem_.options) && view.rules.rhs_norm > 0;
    if (is_unaided) {
      view.least_condition =
          std::fmax(view.least_condition, view.rules.matrix_norm * view.norms.solution / view.rules.rhs_norm);
    }
    const bool is_own_gradient = problem_.method.krylov && !problem_.method.is_square() &&
                                 view.mismatch == 1 && problem_.attempt.precondition == Preconditioner::none;
    if (is_own_gradient && monitor.first.residual >= 0)
      view.recurrence = std::sqrt(monitor.latest.normal_residual);
  }
}

void Assessment::look_closer() {
  if (rules_.size_of_terms < infinity) return;
  rules_.size_of_terms = plain_.rules.size_of_terms = viewer_.size_of_terms();
  if (problem_.scales && !problem_.scales->is_even()) return;
  views_[0].rules.size_of_terms = rules_.size_of_terms;
}

void Assessment::take_note_of(const NullSpace& probed) {
  // Factors of a singular matrix blow up rounding along its null vectors, where no iteration should go.
  if (problem_.method.is_square() && problem_.solution() == SolutionKind::least_norm &&
      probed.extent == NullSpace::Extent::whole && probed.dimension() > 0) {
    projected_out_ = &probed;
    preconditioned_norm_.reset();
  }
  for (View& view : std::span(views_).first(view_count_)) {
    if (view.sides != probed.sides || view.sides == Sides::none) continue;
    view.probed_condition = probed.condition;
    view.is_fully_probed = probed.has_met_spectrum;
  }
}

std::optional<StoppingTest> Assessment::scaled_test() const {
  for (const View& view : views()) {
    if (const auto test = view.tests().converged(view.norms)) return test;
  }
  return std::nullopt;
}

std::optional<StoppingTest> Assessment::scaled_rounding(double earlier_residual) const {
  for (const View& view : views()) {
    if (const auto test = view.tests().at_rounding_level(view.norms, earlier_residual)) return test;
  }
  return std::nullopt;
}

double Assessment::scaled_shortfall() const {
  double least = infinity;
  for (const View& view : views()) least = std::fmin(least, view.tests().shortfall(view.norms));
  return least;
}

/// A method that builds no Krylov matrix worth the name still shows the condition number in its pace.
double Assessment::method_condition() const {
  const double found = condition_estimate(problem_, system_).value_or(1);
  if (problem_.method.spectrum > Spectrum::sampled) return found;
  const auto& [terms, monitor, stepping, condition] = system_.control();
  const double fall = problem_.method.krylov ? monitor.first.residual / monitor.latest.residual
                                             : monitor.first.normal_residual / monitor.latest.normal_residual;
  // A step that rounding swallows shows as a gradient of zero.
  const double e_folds = std::fmin(std::log(fall) / 2, -std::log(rules_.epsilon));
  const double pace = static_cast<double>(monitor.iteration) / std::fmax(1.0, e_folds);
  if (problem_.method.krylov) return std::max(found, pace);
  const double step = stepping.omega * problem_.scaled_squared;
  return stepping.nesterov ? pace * std::sqrt(step) : std::sqrt(pace * step / (1 - stepping.momentum));
}

double Assessment::method_bound(double condition) {
  if (!problem_.operands.recipe.applies_operator) {
    if (!problem_.is_preconditioned()) return plain_.bound(condition);
    const auto own = std::ranges::find(views(), 1.0, &View::mismatch);
    if (own != views().end()) return own->bound(condition);
    return thorough_ && problem_.applied ? viewer_.as_applied().bound(condition) : 0;
  }
  // The error is M^-1 r, to within the preconditioned matrix's least eigenvalue.
  if (!thorough_) return 0;
  if (!preconditioned_norm_) preconditioned_norm_ = viewer_.preconditioned_norm(projected_out_);
  const ConditionEstimate& found = system_.control().condition;
  if (!problem_.method.is_square() || problem_.method.spectrum == Spectrum::of_square_root)
    return *preconditioned_norm_ * found.inverse_squared();
  return found.largest_squared() > 0 ? *preconditioned_norm_ * condition / std::sqrt(found.largest_squared())
                                     : 0;
}

double Assessment::damped_distance() const {
  if (problem_.damp == 0) return infinity;
  // Only the rounding of A^H r itself reaches the null space.
  const double rounding =
      StoppingRules::typical_rounding * rules_.epsilon * rules_.matrix_norm * plain_.norms.misfit;
  double pull = plain_.norms.normal_residual;
  if (const View& view = views().back(); view.telling_gradient() < view.norms.normal_residual) {
    // The least of the columns' factors is 1 over the largest.
    const double largest = problem_.applied ? problem_.applied->columns.largest : 1;
    pull = std::min(
        pull, largest * view.telling_gradient() + problem_.damp * view.rules.residual_noise(view.norms));
  }
  return (pull + rounding) / problem_.damp / problem_.damp + rules_.epsilon * plain_.norms.solution;
}

double Assessment::damping_bound() const {
  const double distance = damped_distance();
  return distance == 0 ? 0 : distance / plain_.norms.solution;
}

double Assessment::share_of_l1() const {
  const View& view = views().back();
  if (view.norms.solution == 0 && view.norms.normal_residual == 0) return 0;
  // Where total variation has yet to act, most elements feel its whole slope.
  const Terms& terms = system_.control().terms;
  const double of_variation = terms.tv * std::max(1.0, std::sqrt(system_.x().length) / 3);
  return (view.norms.normal_residual +
          StoppingRules::typical_rounding * view.rules.normal_noise(view.norms)) /
         std::max(terms.l1 * view.reach, of_variation);
}

/// The matrix's singular values say nothing of it, since the term itself holds what they leave free. The pace
/// shows how far each step's length falls short of the distance.
ErrorEstimate Assessment::coupled_error(double pace) const {
  const Measurement& norms = plain_.norms;
  const double primal =
      std::sqrt(std::fdim(squared_magnitude(norms.normal_residual), squared_magnitude(norms.dual_residual)));
  pace = std::max(pace, 1.0);
  double pull = pace * (pace * primal + norms.dual_residual);
  // Nothing is known of a prox, so it may leave a small column to the matrix, which hardly moves it.
  const bool is_sized = problem_.options.prox && thorough_ && problem_.may_find_scales();
  const double spread = is_sized ? problem_.scales_of(Sides::columns)->columns.spread() : 1;
  const double unseen =
      spread * spread * (primal + StoppingRules::typical_rounding * rules_.normal_noise(norms));
  const bool due_to_scales = spread > 1 && unseen > pull;
  if (due_to_scales) pull = unseen;
  const double distance = std::fmin(damped_distance(), pull / squared_magnitude(rules_.matrix_norm));
  // An x of zeros, or near it, is judged by what b could make it.
  const double size = std::max(norms.solution, 1e-3 * rules_.rhs_norm / rules_.matrix_norm);
  const double error = distance == 0 ? 0 : distance / size;
  return {error, error, error, pace, due_to_scales};
}

ErrorEstimate Assessment::error(std::optional<double> assured_condition) {
  if (rules_.matrix_norm == 0) return {0, 0, 0};
  const double condition = method_condition();
  if (is_coupled(problem_.options)) return coupled_error(condition);
  return estimate_error(
      {.views = views(),
       .solution_norm = plain_.norms.solution,
       .method_condition = condition,
       .method_bound = method_bound(condition),
       .assured_condition = assured_condition.value_or(problem_.matrix.precision().assured_condition()),
       .damping_bound = damped_distance()});
}

}  // namespace warpsolve::detail
