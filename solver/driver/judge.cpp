#include "solver/driver/judge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/options/terms.hpp"

namespace warpsolve::detail {

/// Negative for a method that never stalls short of rounding level.
std::int64_t Judge::patience() const {
  if (!is_krylov()) return options_.iterations ? -1 : 50;
  const std::int64_t size = problem_.operands.cols();
  if (!problem_.attempt.tentative || problem_.method.patience == Patience::endless) return -1;
  // Multigrid that is unstable shows soon. A definite cycle is never much worse than none, however long a
  // plateau.
  if (problem_.attempt.is_optional && problem_.method.shape != Shape::hermitian) return 30;
  return problem_.method.patience == Patience::dimension
             ? 1000 + 10 * size
             : 50 + 2 * static_cast<std::int64_t>(std::sqrt(size));
}

void Judge::set_goals() {
  Monitor& goals = monitor();
  const double squared = squared_magnitude(problem_.tolerance());
  const double epsilon = problem_.matrix.precision().epsilon();
  goals.patience = patience();
  if (!options_.iterations) {
    if (!has_kinks(options_)) goals.residual_goal = squared * goals.rhs_squared;
    // A probe's system is consistent, and its gradient falls long before the least singular value is met.
    if (!solve_.is_probe && !problem_.method.by_subsets) goals.normal_goal = squared;
  }
  if (options_.noise)
    goals.noise_goal = squared_magnitude(std::ldexp(system_.noise(), -system_.exponents().residual()));
  // A pass over subsets sees no one x's misfit, so each is measured.
  if (options_.noise && problem_.method.by_subsets) goals.noise_goal = infinity;
  if (is_krylov()) {
    goals.residual_floor = squared_magnitude(epsilon / 4);
    // On a singular matrix |A^H r| / |r| dips to about this, and x then grows without bound.
    goals.normal_floor = squared_magnitude(2 * epsilon * problem_.inverse.noise_gain);
  } else if (options_.noise) {
    goals.outcome = Outcome::noise_met;  // The start may already do, and no iteration would see it.
  }
  if (options_.method == Method::automatic && problem_.attempt.method == Method::lsmr &&
      problem_.runs_to_tolerance()) {
    // Exact arithmetic would have ended twice over by the first review.
    const std::int64_t review = goals.iteration + 1000 + 2 * std::min(solve_.setup.rows, solve_.setup.cols);
    goals.limit = std::min(goals.limit, review);
  }
  watch_pace();
  stop_at(goals.limit);
  if (goals.iteration >= goals.limit) goals.outcome = Outcome::limit_reached;
}

void Judge::forecast() {
  const Monitor& state = monitor();
  if (!problem_.has_rough_norm() || problem_.is_preconditioned() || state.outcome != Outcome::goal_met ||
      state.starting)
    return;
  const double residual = std::sqrt(state.latest.residual);
  const Measurement norms{residual, residual, std::sqrt(state.latest.normal_residual),
                          std::sqrt(state.solution_squared)};
  Assessment rough(problem_, system_, solve_.setup.rows, norms, false);
  doubts_.inform(rough);
  const double shortfall =
      norms.solution > 0 && problem_.method.spectrum > Spectrum::sampled ? doubts_.shortfall(rough) : 0;
  // Near rounding level the method's norms mislead, and going on needs an answer to return to.
  if (shortfall <= 1 || shortfall * 1e2 * rough.rules().epsilon > problem_.tolerance() || ++false_alarms_ > 2)
    return;
  aim_lower(shortfall);
  monitor().outcome = Outcome::running;
}

void Judge::take_measurement() {
  measured_ = system_.scalars().measurement;
  // Rows of very different scales can overflow A^H r as it is given, and say nothing against x.
  if (problem_.scales && !problem_.scales->is_even() && !measured_->finite &&
      std::isfinite(measured_->residual)) {
    measured_->finite = true;
    measured_->normal_residual = infinity;
  }
  assessment_.reset();
}

Assessment& Judge::assess() {
  if (!assessment_)
    doubts_.inform(assessment_.emplace(problem_, system_, solve_.setup.rows, *measured_, true));
  return *assessment_;
}

void Judge::decide() {
  measures_again_ = false;
  const Decision decision = verdict(monitor().outcome);
  if (decision) {
    end(*decision);
  } else if (!measures_again_) {
    monitor().outcome = Outcome::running;
  }
}

void Judge::end(Status status) {
  const bool returns =
      !is_answer(status) && status != Status::cancelled && !setback_ && kept_answer_.data() != nullptr;
  if (returns) {
    return_to_kept_answer();
  } else {
    status_ = status;
  }
}

void Judge::keep_answer() {
  Allocator& memory = problem_.matrix.engine().context().allocator();
  memory.grow(kept_answer_, static_cast<std::int64_t>(system_.bytes_of(system_.x())));
  memory.copy(kept_answer_.data(), system_.x().data, system_.bytes_of(system_.x()));
  if (!deadline_) first_answer_at_ = monitor().iteration;
  deadline_ =
      std::max(deadline_.value_or(0), first_answer_at_ + doubts_.allowance(assess(), first_answer_at_));
  pace_.reset();
  stop_at(std::min(most_iterations(), *deadline_));
}

void Judge::return_to_kept_answer() {
  problem_.matrix.engine().context().allocator().copy(system_.x().data, kept_answer_.data(),
                                                      system_.bytes_of(system_.x()));
  kept_answer_ = {};
  must_end_ = true;
  monitor().starting = true;
  monitor().outcome = Outcome::rounded;
  measured_.reset();
}

Judge::Decision Judge::verdict(Outcome outcome) {
  const Measurement& norms = *measured_;
  if (outcome == Outcome::diverged)
    return !is_krylov() || std::isfinite(norms.residual) ? Status::diverged : Status::breakdown;
  if (outcome == Outcome::limit_reached && options_.iterations) {
    return norms.finite ? Status::completed : is_krylov() ? Status::breakdown : Status::diverged;
  }
  if (options_.noise && std::ldexp(norms.misfit, system_.exponents().residual()) <= system_.noise())
    return Status::noise_level;
  if (has_skipped_a_damped_answer()) return std::nullopt;
  const bool is_last =
      must_end_ || monitor().iteration >= std::min(most_iterations(), deadline_.value_or(most_iterations()));
  stopped_by_ = passed_test();
  if (stopped_by_) {
    const Decision decision = answer(Status::converged, is_last);
    if (decision || measures_again_) return decision;
  } else if (is_last) {
    const std::optional<Status> status = must_end_ ? status_at_rounding(0) : std::nullopt;
    if (status) return answer(*status, true);
    if (monitor().iteration >= most_iterations() || kept_answer_.data() != nullptr)
      return Status::iteration_limit;
    // Taking out the null vectors has left some residual to make up.
    must_end_ = false;
    deadline_.reset();
    stop_at(most_iterations());
    return std::nullopt;
  }
  return go_on(outcome);
}

/// Under heavy damping, x = 0 passes the test on A^H r, and one iteration finds the answer.
bool Judge::has_skipped_a_damped_answer() const {
  const Outcome outcome = monitor().outcome;
  return options_.damp > 0 && monitor().iteration == 0 && measured_->solution == 0 &&
         measured_->normal_residual > 0 && (outcome == Outcome::goal_met || outcome == Outcome::rounded);
}

std::optional<StoppingTest> Judge::passed_test() {
  Assessment& found = assess();
  scaled_stop_ = found.scaled_test();
  if (!scaled_stop_ || solve_.is_probe) return scaled_stop_;
  if (!found.documented_test() && problem_.scales && !problem_.scales->is_even()) found.look_closer();
  return found.documented_test();
}

/// The status that x has if the method can take it no further, unless that is no answer.
std::optional<Status> Judge::status_at_rounding(double earlier_residual) {
  Assessment& found = assess();
  const Measurement& norms = found.norms();
  const StoppingRules coarse = found.rules();
  if (!found.documented_test() &&
      (problem_.is_preconditioned() || norms.residual <= coarse.tolerance * coarse.rhs_norm))
    found.look_closer();
  scaled_stop_ = found.scaled_test();
  if (!scaled_stop_) {
    scaled_stop_ = found.scaled_rounding(earlier_residual);
    const View& view = found.views().front();
    const bool unsolved =
        scaled_stop_ != StoppingTest::residual || view.norms.residual > view.rules.rhs_norm / 10;
    if (!scaled_stop_ || (problem_.method.is_square() && (unsolved || looks_singular(1)))) {
      // An unscaled method may get no further than the documented test, and the estimate still vouch for x.
      stopped_by_ =
          solve_.is_probe || doubts_.accuracy(found).in_doubt ? std::nullopt : found.documented_test();
      return stopped_by_ && !problem_.attempt.tentative ? std::optional(Status::precision_limit)
                                                        : std::nullopt;
    }
  }
  stopped_by_ = solve_.is_probe ? scaled_stop_ : found.documented_test();
  if (!stopped_by_) stopped_by_ = test_within_rounding(doubts_.accuracy(found));
  if (stopped_by_) return Status::converged;
  stopped_by_ = found.rules().at_rounding_level(norms, 0);
  if (!stopped_by_) {
    stopped_by_ = StoppingRules{coarse.tolerance, coarse.epsilon, coarse.matrix_norm,
                                coarse.rhs_norm,  coarse.rows,    coarse.residual_counts}
                      .at_rounding_level(norms, 0);
  }
  return stopped_by_ ? std::optional(Status::precision_limit) : std::nullopt;
}

/// Where only rounding stands between an easy problem's x and a test, no one need hear of it.
std::optional<StoppingTest> Judge::test_within_rounding(const Accuracy& accuracy) const {
  constexpr double easy_condition = 200;
  const bool is_easy = accuracy.condition <= easy_condition || accuracy.error <= 1e-5 || options_.damp > 0;
  if (accuracy.in_doubt || !is_easy) return std::nullopt;
  const StoppingRules& rules = assessment_->rules();
  // A flat image that fits exactly leaves no r to compare with, and the dual adds rounding of its own.
  if (options_.tv > 0 && accuracy.error <= rules.tolerance)
    return rules.at_rounding_level(assessment_->norms(), 0);
  const auto test = rules.holds_within_rounding(assessment_->norms());
  // The gradient of a system that has a solution is no sign that it was found.
  const bool is_system = problem_.sides != Sides::columns && is_solved() && system_.unreachable() == 0;
  return is_system && test == StoppingTest::normal_residual ? std::nullopt : test;
}

Judge::Decision Judge::answer(Status status, bool is_final) {
  // No square method's x is the least-norm one where b is out of reach.
  if (problem_.attempt.tentative && problem_.method.is_square() && is_stationary()) return status;
  switch (doubts_.settle(assess(), is_final)) {
    case Doubts::Next::accept:
      return status;
    case Doubts::Next::give_up:
      setback_ = Setback::strayed;
      return status;
    case Doubts::Next::measure_again:
      measures_again_ = true;
      kept_answer_ = {};
      at_last_stall_.fill(unmeasured);
      monitor().outcome = Outcome::goal_met;
      break;
    case Doubts::Next::iterate:
      keep_answer();
  }
  return std::nullopt;
}

Judge::Decision Judge::go_on(Outcome outcome) {
  if (outcome == Outcome::limit_reached) return after_review();
  if (outcome == Outcome::goal_met) return after_goal();
  if (outcome != Outcome::noise_met)
    return is_krylov() ? after_krylov_stopped(outcome) : after_gradient_steps_stalled();
  if (problem_.method.by_subsets)
    return monitor().has_stalled() ? after_gradient_steps_stalled() : std::nullopt;
  if (monitor().iteration > 0) {
    monitor().noise_goal =
        monitor().misfit_squared *
        squared_magnitude(std::ldexp(system_.noise(), -system_.exponents().residual()) / measured_->misfit);
  } else if (is_krylov()) {
    monitor().noise_goal = -1;
  }
  return std::nullopt;
}

Judge::Decision Judge::after_goal() {
  Assessment& found = assess();
  const Monitor& state = monitor();
  if (stopped_by_) {
    aim_lower(doubts_.shortfall(found));
    return std::nullopt;
  }
  if (scaled_stop_ && !found.rules().can_confirm(found.norms())) {
    const std::optional<Status> status = status_at_rounding(0);
    if (status == Status::converged) {
      const Decision decision = answer(*status, false);
      if (decision || measures_again_) return decision;
    }
    stopped_by_.reset();
  }
  const bool is_stationary = state.meets_normal_goal(state.latest.normal_residual / state.latest.residual);
  if (problem_.scales_rows() && !scaled_stop_ && is_stationary && !state.starting) return Status::breakdown;
  ++false_alarms_;
  aim_lower(std::fmax(found.rules().shortfall(found.norms()), found.scaled_shortfall()));
  return std::nullopt;
}

void Judge::aim_lower(double shortfall) {
  // Goals that rounding keeps meeting falsely are dropped, and the next stall decides. Krylov methods reach
  // their floors.
  constexpr int most_false_alarms = 8;
  // The estimates sharpen as the method goes on, so a long way is not gone blindly.
  constexpr double longest_stride = 1e4;
  Monitor& goals = monitor();
  const double least = false_alarms_ > 2 && is_krylov() ? 3 : 1.4;
  const double by = squared_magnitude(std::fmin(std::fmax(1.4 * shortfall, least), longest_stride));
  const auto lower = [&](double& goal, double now) {
    if (goal >= 0) goal = false_alarms_ >= most_false_alarms && !is_krylov() ? -1 : std::fmin(goal, now / by);
  };
  lower(goals.residual_goal, goals.latest.residual);
  lower(goals.normal_goal, goals.latest.normal_residual / (goals.operator_squared * goals.latest.residual));
}

/// An ill-posed problem's x grows for ever, while its residual hardly falls.
Judge::Decision Judge::after_review() {
  const Measurement& norms = *measured_;
  const double condition = condition_estimate(problem_, system_).value_or(1);
  const std::optional<Measurement> before = std::exchange(at_last_review_, norms);
  ill_posed_ = before && condition * condition * problem_.matrix.precision().epsilon() >= 1 &&
               norms.residual > 0.9 * before->residual && norms.solution > 1.2 * before->solution;
  if (ill_posed_) return Status::breakdown;
  stop_at(std::min({most_iterations(), deadline_.value_or(most_iterations()), 2 * monitor().iteration}));
  return std::nullopt;
}

Judge::Decision Judge::after_gradient_steps_stalled() {
  if (const auto status = status_at_rounding(at_last_stall_[0].residual)) {
    if (assess().scaled_rounding(at_last_stall_[0].residual) || !assess().documented_test())
      return answer(*status, true);
  }
  // These settle on the least of another misfit, or in a cycle.
  if (problem_.method.by_subsets) return Status::iteration_limit;
  at_last_stall_[0] = *measured_;
  monitor().last_gain = monitor().iteration;
  return std::nullopt;
}

bool Judge::has_gained() const {
  const auto halved = [&](const Measurement& now, const Measurement& before) {
    return now.residual < before.residual / 2 ||
           (!problem_.method.is_square() && now.normal_residual < before.normal_residual / 2);
  };
  const std::span<const View> views = assessment_->views();
  bool gained = halved(*measured_, at_last_stall_[0]);
  for (std::size_t k = 0; k < views.size(); ++k)
    gained = gained || halved(views[k].norms, at_last_stall_.at(k + 1));
  return gained;
}

Judge::Decision Judge::after_krylov_stopped(Outcome outcome) {
  if (outcome == Outcome::stalled) return Status::breakdown;
  Monitor& state = monitor();
  Assessment& found = assess();

  // The floor assumes the worst of rounding. On a badly scaled matrix, the true residual may still be
  // following the recurrence down.
  const double seen = std::sqrt(state.latest.residual);
  const double residual = found.watched_residual();
  const bool follows =
      std::abs(residual - seen) < 0.1 * seen &&
      !(state.latest.normal_residual <= state.normal_floor * state.operator_squared * seen * seen);
  if (outcome == Outcome::rounded && follows && residual * residual < state.rhs_squared) {
    state.residual_floor /= 16;
    return std::nullopt;
  }

  // Starting again from x forgets what the recurrences have got wrong.
  const std::optional<Status> status = status_at_rounding(0);
  const bool hopeless = problem_.method.breakdown_is_final &&
                        (outcome == Outcome::broke_down || residual * residual > state.first.residual);
  // A new start is worth its iterations while it could confirm a test, or come within rounding of one.
  const bool is_at_best = status == Status::converged ? found.scaled_rounding().has_value()
                                                      : status && stopped_by_ == StoppingTest::residual &&
                                                            !found.rules().can_confirm(found.norms());
  // The next attempt may well get past what was a breakdown and not rounding.
  if (outcome == Outcome::broke_down && hopeless && problem_.attempt.tentative &&
      status == Status::precision_limit)
    return Status::breakdown;
  if (!has_gained() || hopeless || is_at_best) return status ? answer(*status, true) : Status::breakdown;
  stopped_by_.reset();
  at_last_stall_[0] = *measured_;
  for (std::size_t k = 0; k < found.views().size(); ++k) at_last_stall_.at(k + 1) = found.views()[k].norms;
  state.starting = true;
  ++state.restarts;
  state.last_gain = state.iteration;
  return std::nullopt;
}

void Judge::close() {
  kept_answer_ = {};
  const bool is_of_solution =
      *status_ != Status::completed && *status_ != Status::noise_level && *status_ != Status::diverged;
  if (!assessment_)
    doubts_.inform(assessment_.emplace(problem_, system_, solve_.setup.rows, *measured_, is_of_solution));
  if (!is_of_solution) return;
  accuracy_ = measured_->finite ? doubts_.accuracy(*assessment_) : Accuracy{.in_doubt = true};
  // A probe may have settled the doubt since the status was chosen.
  if (status_ == Status::precision_limit) {
    if (const auto test = test_within_rounding(accuracy_)) {
      status_ = Status::converged;
      stopped_by_ = test;
    }
  }
  // An l1 term that is lost in rounding has picked no x from among those that fit.
  if (accuracy_.cause == Cause::weak_l1 && options_.tv == 0 && accuracy_.error >= 0.03 && is_answer(*status_))
    status_ = Status::breakdown;
}

}  // namespace warpsolve::detail
