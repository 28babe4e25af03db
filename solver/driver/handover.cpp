// When the judge gives a system to another attempt: because this one is slow, or because of how it ended.
#include <algorithm>
#include <cmath>

#include "solver/driver/judge.hpp"
#include "solver/driver/remedies.hpp"

namespace warpsolve::detail {

void Judge::watch_pace() {
  began_at_ = monitor().iteration;
  if (problem_.attempt.is_optional) {
    pace_ = PaceWatch::under_remedy(solve_.setup.cols);
  } else if (!remedies_of(problem_.attempt).empty()) {
    const bool on_gpu = problem_.matrix.engine().context().location() == Memory::device;
    // The others' iterations cost two of CG's, and multigrid for them costs a third more.
    const double share = problem_.method.shape == Shape::hermitian ? 1 : 2.0 / 3;
    const std::int64_t nnz = solve_.setup.nnz;
    // Only factors keep the norm, and they begin with an ordering on the host.
    const double cost =
        problem_.attempt.keeps_norm
            ? 4 * factors::ordering_seconds(static_cast<double>(nnz)) / iteration_seconds(nnz, on_gpu)
            : share * multigrid_cost(nnz, on_gpu);
    pace_ = PaceWatch::before_remedy(cost, solve_.setup.cols, nnz);
  }
}

void Judge::stop_at(std::int64_t limit) {
  limit_ = limit;
  monitor().limit = pace_ ? std::min(limit, began_at_ + pace_->next_review()) : limit;
}

void Judge::review_pace() {
  Monitor& state = monitor();
  if (!pace_ || state.outcome != Outcome::limit_reached || state.iteration >= most_iterations() ||
      state.iteration < began_at_ + pace_->next_review())
    return;
  const Excess excess{
      std::sqrt(std::min(state.best.residual, state.latest.residual) /
                std::fmax(state.residual_goal, state.residual_floor * state.rhs_squared)),
      problem_.method.is_square()
          ? infinity
          : std::sqrt(state.latest.normal_residual / state.latest.residual / state.operator_squared /
                      std::fmax(state.normal_goal, state.normal_floor))};
  Outlook outlook{.taken = static_cast<double>(state.iteration - began_at_), .left = pace_->review(excess)};
  outlook.repays_multigrid = outlook.left > pace_->cost();
  outlook.will_run_out = outlook.taken >= 5000 && 10 * state.iteration >= most_iterations() &&
                         outlook.left > static_cast<double>(most_iterations() - state.iteration);
  // A definite preconditioner is never much worse than none.
  const bool is_dropped =
      problem_.attempt.is_optional && problem_.method.shape == Shape::square && outlook.repays_multigrid;
  const std::optional<Remedy> remedy = prepare_remedy(solve_, problem_.attempt, outlook);
  if (remedy || is_dropped) {
    setback_ = remedy ? Setback::slow : Setback::failed;
    remedy_ = remedy.value_or(remedy_);
    status_ = Status::completed;
    return;
  }
  stop_at(limit_);
  if (state.iteration < limit_)
    state.outcome = std::ranges::min(excess) <= 1 ? Outcome::goal_met : Outcome::running;
}

std::optional<Handover> Judge::handover() const {
  const std::optional<Setback> found = setback();
  return found ? std::optional(Handover{*found, remedy_}) : std::nullopt;
}

std::optional<Setback> Judge::setback() const {
  if (!problem_.attempt.tentative || setback_) return setback_;
  const bool failed = status_ == Status::breakdown || status_ == Status::diverged;
  if (problem_.attempt.is_optional && ((failed && !ill_posed_) || has_run_off())) return Setback::failed;
  if (!problem_.method.is_square())
    return failed && problem_.scales_rows() && !ill_posed_ ? std::optional(Setback::singular) : std::nullopt;
  if (is_answer(*status_) && is_stationary()) return Setback::singular;
  if (failed) return Setback::failed;
  // At a limit, an x that has run off along the null space is no place to continue from.
  const double first = monitor().first.residual;
  const bool grew = first >= 0 && squared_magnitude(assessment_->watched_residual()) > first;
  if ((status_ == Status::precision_limit || grew) && looks_singular(1e-2)) return Setback::singular;
  return std::nullopt;
}

/// An inverse of singular normal equations can send x along the null space, where the plain method never
/// goes.
bool Judge::has_run_off() const {
  if (problem_.method.is_square() || !is_answer(*status_) ||
      (status_ == Status::converged && !accuracy_.in_doubt))
    return false;
  const View& view = assessment_->views().back();
  return view.rules.residual_noise(view.norms) > 1e-3 * view.rules.rhs_norm;
}

/// Rounding gives a singular matrix a condition number of about 1 / epsilon; this asks for a share of that.
bool Judge::looks_singular(double share) const {
  const View& view = assessment_->views().front();
  const double shown_by_x = view.rules.matrix_norm * view.norms.solution / view.rules.rhs_norm;
  const double by_method =
      condition_estimate(problem_, system_).value_or(0) / (view.mismatch < infinity ? view.mismatch : 1);
  const double condition = problem_.method.spectrum > Spectrum::sampled && by_method > 0
                               ? by_method
                               : std::fmax(by_method, shown_by_x);
  return condition * problem_.matrix.precision().epsilon() > share && most_nullity(solve_) != 0;
}

}  // namespace warpsolve::detail
