#include "solver/column.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/errors.hpp"
#include "solver/method_choice.hpp"
#include "solver/warnings.hpp"

namespace warpsolve::detail {
namespace {

/// Negative for a method that never stalls short of rounding level.
std::int64_t patience_of(const Attempt& attempt) {
  if (attempt.method == Method::landweber) return attempt.options.iterations ? -1 : 50;
  if (!attempt.tentative) return -1;
  // On a definite matrix CG always arrives, and LSMR would be far slower. BiCGSTAB's plateaus last about as
  // long as it takes to cross a mesh.
  const std::int64_t size = attempt.setup.rows;
  return attempt.method == Method::cg ? 1000 + 10 * size
                                      : 50 + 2 * static_cast<std::int64_t>(std::sqrt(size));
}

}  // namespace

Column::Column(const Problem& problem, int lane, Summary& summary, std::optional<std::size_t> index)
    : problem_(problem),
      options_(problem.attempt.options),
      lane_(lane),
      summary_(summary),
      index_(index),
      exponents_(problem.terms.exponents) {}

std::string Column::name_of(const char* vector) const {
  return index_ ? fmt::format("column {} of {}", *index_ + 1, vector) : vector;
}

InputNorms Column::input_norms() const {
  const InputNorms own = engine().input_norms(lane_);
  return {engine().facts().ranks->norm_of(own.rhs), own.start};
}

bool Column::keeps_start() const {
  const InputNorms norms = input_norms();
  if (!std::isfinite(norms.rhs)) refuse("{} holds a NaN or an infinity, or its norm overflows", name_of("b"));
  if (!std::isfinite(norms.start))
    refuse("{} holds a NaN or an infinity, or its norm overflows", name_of("the start vector"));
  // No relative test can hold on the way to zero, and zero is the least-norm answer.
  return options_.start_from_x && (norms.rhs > 0 || options_.iterations);
}

void Column::choose_scale(bool start_is_users) {
  const InputNorms norms = input_norms();
  const int start_size = norms.start > 0 ? std::ilogb(norms.start) + exponents_.matrix : 0;
  int size = norms.rhs > 0 ? std::ilogb(norms.rhs) : start_size;
  // The products use the matrix unscaled, which takes up part of a float's range.
  const int most_excess =
      precision().single() ? std::min(60, 110 - std::abs(exponents_.matrix + exponents_.unit())) : 200;
  if (norms.start > 0 && start_size - size > most_excess) {
    if (start_is_users) {
      refuse("{}, of norm {:.3g}, is too large beside b to refine in {}: start from zero",
             name_of("the start vector"), norms.start, to_string(precision().scalar));
    }
    size = start_size;  // The bounds hold x that far out.
  }
  exponents_.rhs = size - exponents_.unit();
  rhs_norm_ = std::ldexp(norms.rhs, -exponents_.rhs);
}

/// The user's step is the iteration's times 2 to this power.
int Column::step_exponent() const {
  return problem_.terms.recipe.has(Term::scaling) ? 0 : -2 * exponents_.matrix_norm();
}

void Column::begin() {
  engine().scale_inputs(lane_, exponents_);
  const Recipe& recipe = problem_.terms.recipe;
  const double automatic = problem_.scaled_squared > 0 ? 1 / (step_margin * problem_.scaled_squared) : 1;
  engine().control(lane_) = {
      .terms = {.scale = std::ldexp(1.0, -exponents_.matrix),
                .unit = std::ldexp(1.0, exponents_.unit()),
                .damp = problem_.terms.damp,
                .l1 = std::ldexp(options_.l1, -exponents_.normal_residual()),
                .lower = std::ldexp(recipe.lower, -exponents_.solution()),
                .upper = std::ldexp(recipe.upper, -exponents_.solution()),
                .bound_scale = std::ldexp(1.0, std::clamp(-exponents_.solution(), -1070, 1023))},
      .monitor = {.rhs_squared = rhs_norm_ * rhs_norm_,
                  .matrix_squared = problem_.matrix_squared,
                  // A stable Landweber iteration never grows the residual a millionfold.
                  .most_growth = is_landweber() ? 1e12 : 1 / squared_magnitude(precision().epsilon()),
                  .limit = options_.iterations.value_or(options_.max_iterations),
                  .patience = patience_of(problem_.attempt),
                  .trace = engine().trace(lane_),
                  .iteration = summary_.iterations,
                  .last_gain = summary_.iterations},
      .stepping = {.omega = options_.step ? std::ldexp(*options_.step, -step_exponent()) : automatic,
                   .momentum = options_.momentum.value_or(0),
                   .nesterov = !options_.momentum,
                   .adapts = !options_.step},
      .condition = {}};
  set_goals();
  if (options_.noise && is_landweber()) monitor().outcome = Outcome::noise_met;  // The start may already do.
  if (monitor().iteration >= monitor().limit) monitor().outcome = Outcome::limit_reached;
}

void Column::set_goals() {
  Monitor& goals = monitor();
  const StoppingRules tests = rules();
  const double squared = tests.tolerance * tests.tolerance;
  if (!options_.iterations) {
    if (tests.residual_counts) goals.residual_goal = squared * goals.rhs_squared;
    // Only Landweber sees the gradient unscaled.
    goals.normal_goal = squared * (is_landweber() ? problem_.matrix_squared : problem_.scaled_squared);
  }
  if (options_.noise)
    goals.noise_goal = squared_magnitude(std::ldexp(*options_.noise, -exponents_.residual()));
  if (is_landweber()) return;
  goals.residual_floor = squared_magnitude(tests.epsilon / 4);
  // On a singular matrix |A^H r| / |r| dips to about this, and x then grows without bound.
  goals.normal_floor = squared_magnitude(2 * tests.epsilon) * problem_.scaled_squared;
}

void Column::judge() {
  status_ = verdict(monitor().outcome);
  if (!status_) monitor().outcome = Outcome::running;
}

std::optional<Status> Column::verdict(Outcome outcome) {
  if (outcome == Outcome::diverged)
    return is_landweber() || std::isfinite(norms_->residual) ? Status::diverged : Status::breakdown;
  if (outcome == Outcome::limit_reached && options_.iterations) {
    const bool finite = std::isfinite(norms_->residual + norms_->normal_residual);
    return finite ? Status::completed : is_landweber() ? Status::diverged : Status::breakdown;
  }
  if (options_.noise && std::ldexp(norms_->misfit, exponents_.residual()) <= *options_.noise)
    return Status::noise_level;
  if (has_skipped_a_damped_answer()) return std::nullopt;
  stopped_by_ = rules().converged(*norms_);
  if (stopped_by_) return Status::converged;
  if (outcome == Outcome::limit_reached) return Status::iteration_limit;
  if (outcome == Outcome::goal_met) {
    aim_lower();
  } else if (outcome != Outcome::noise_met) {
    return is_landweber() ? after_landweber_stalled() : after_krylov_stopped(outcome);
  } else if (monitor().iteration > 0) {
    monitor().noise_goal =
        monitor().misfit_squared *
        squared_magnitude(std::ldexp(*options_.noise, -exponents_.residual()) / norms_->misfit);
  } else if (!is_landweber()) {
    monitor().noise_goal = -1;
  }
  return std::nullopt;
}

/// Under heavy damping, x = 0 passes the test on A^H r, and one iteration finds the answer.
bool Column::has_skipped_a_damped_answer() const {
  const Outcome outcome = monitor().outcome;
  return options_.damp > 0 && monitor().iteration == 0 && norms_->solution == 0 &&
         norms_->normal_residual > 0 && (outcome == Outcome::goal_met || outcome == Outcome::rounded);
}

void Column::aim_lower() {
  // Goals that rounding keeps meeting falsely are dropped, and the next stall decides. The other methods
  // reach their floors.
  constexpr int most_false_alarms = 8;
  const bool gives_up = ++false_alarms_ >= most_false_alarms && is_landweber();
  for (double* goal : {&monitor().residual_goal, &monitor().normal_goal}) {
    if (*goal >= 0) *goal = gives_up ? -1 : *goal / (false_alarms_ > 2 && !is_landweber() ? 8 : 2);
  }
}

std::optional<Status> Column::after_landweber_stalled() {
  stopped_by_ = rules().at_rounding_level(*norms_, at_last_stall_.residual);
  if (stopped_by_) return Status::precision_limit;
  at_last_stall_ = *norms_;
  monitor().last_gain = monitor().iteration;
  return std::nullopt;
}

std::optional<Status> Column::after_krylov_stopped(Outcome outcome) {
  Monitor& state = monitor();
  const Measurement& norms = *norms_;
  const StoppingRules tests = rules();
  const Method method = problem_.attempt.method;
  if (outcome == Outcome::stalled) return Status::breakdown;

  // The floor assumes the worst of rounding. On a badly scaled matrix, the true residual may still be
  // following the recurrence down.
  const double seen = std::sqrt(state.latest.residual);
  const bool follows = std::abs(norms.residual - seen) < 0.1 * seen &&
                       !(state.latest.normal_residual <= state.normal_floor * seen * seen);
  if (outcome == Outcome::rounded && follows && norms.residual > tests.tolerance * rhs_norm_ &&
      norms.residual < rhs_norm_) {
    state.residual_floor /= 16;
    return std::nullopt;
  }

  StoppingRules finer = tests;
  if (norms.residual <= tests.tolerance * rhs_norm_ || problem_.terms.recipe.has(Term::scaling)) {
    finer.size_of_terms = engine().size_of_terms(lane_);
    stopped_by_ = finer.converged(norms);
    if (stopped_by_) return Status::converged;
  }

  // Starting again from x forgets what the recurrences have got wrong.
  stopped_by_ = problem_.terms.recipe.has(Term::scaling) ? finer.at_rounding_level(norms, 0) : std::nullopt;
  if (!stopped_by_) stopped_by_ = tests.at_rounding_level(norms, 0);
  const bool unsolved =
      stopped_by_ != StoppingTest::residual || norms.residual > rhs_norm_ / 10 || looks_singular(1);
  if (is_square_method(method) && unsolved) stopped_by_.reset();
  const bool gained =
      norms.residual < at_last_stall_.residual / 2 ||
      (!is_square_method(method) && norms.normal_residual < at_last_stall_.normal_residual / 2);
  const bool hopeless =
      method == Method::cg &&
      (outcome == Outcome::broke_down || squared_magnitude(norms.residual) > state.first_residual_squared);
  if (!gained || hopeless || (stopped_by_ && !tests.can_confirm(norms)))
    return stopped_by_ ? Status::precision_limit : Status::breakdown;
  stopped_by_.reset();
  at_last_stall_ = norms;
  state.starting = true;
  ++state.restarts;
  state.last_gain = state.iteration;
  return std::nullopt;
}

bool Column::is_abandoned() const {
  if (!problem_.attempt.tentative) return false;
  if (status_ == Status::breakdown || status_ == Status::diverged ||
      stopped_by_ == StoppingTest::normal_residual)
    return true;
  // At a limit, an x that has run off along the null space is no place to continue from.
  const double first = monitor().first_residual_squared;
  const bool grew = first >= 0 && squared_magnitude(norms_->residual) > first;
  return (status_ == Status::precision_limit || grew) && looks_singular(1e-2);
}

/// Rounding gives a singular matrix a condition number of about 1 / epsilon; this asks for a share of that.
bool Column::looks_singular(double share) const {
  const double shown_by_x = std::sqrt(problem_.matrix_squared) * norms_->solution / rhs_norm_;
  return condition_estimate().value_or(shown_by_x) * precision().epsilon() > share;
}

/// What the condition number is at least, whatever the iteration has met; 0 if nothing says.
double Column::least_condition() const {
  const double damp = problem_.terms.damp;
  const bool scaled = problem_.terms.recipe.has(Term::scaling);
  const Setup& setup = problem_.attempt.setup;
  // Only the damping acts on the null space, which iterates from zero reach only through a scaling.
  if (damp > 0 && setup.rows < setup.cols && (options_.start_from_x || scaled))
    return std::sqrt(problem_.matrix_squared) / damp;
  // An l1 term is meant to drop small columns, and a Krylov method's own tests see them once scaled.
  const auto [rows, columns] = problem_.lines;
  if (rows == 0 || options_.l1 > 0) return 0;
  const double least = scaled && !is_landweber() ? rows : std::min(rows, columns);
  return std::sqrt(problem_.matrix_squared) / std::hypot(least, damp);
}

StoppingRules Column::rules() const {
  return {options_.tolerance.value_or(precision().default_tolerance()),
          precision().epsilon(),
          std::sqrt(problem_.matrix_squared),
          rhs_norm_,
          problem_.attempt.setup.rows,
          options_.l1 == 0};
}

Progress Column::progress(std::int64_t iteration, SquaredNorms norms) const {
  return {iteration, std::ldexp(std::sqrt(norms.residual), exponents_.residual()),
          std::ldexp(std::sqrt(norms.normal_residual), exponents_.normal_residual()), index_.value_or(0)};
}

std::optional<double> Column::condition_estimate() const {
  const Method method = problem_.attempt.method;
  if (method == Method::bicgstab) {
    const auto& trial = problem_.attempt.matrix.trial(options_.precondition);
    return problem_.attempt.tentative && trial ? std::optional(std::max(1.0, trial->condition))
                                               : std::nullopt;
  }
  const ConditionEstimate& found = engine().control(lane_).condition;
  if (found.inverse_squared() == 0) return std::nullopt;
  const double known = options_.precondition == Preconditioner::none ? problem_.matrix_squared : 0;
  // CG's bidiagonal matrix is a square root of A.
  if (method == Method::cg)
    return std::max(found.largest_squared(), std::sqrt(known)) * found.inverse_squared();
  return std::sqrt(std::max(found.largest_squared(), known) * found.inverse_squared());
}

void Column::report(double loss) {
  const Measurement& norms = *norms_;
  const Control& control = engine().control(lane_);
  summary_.iterations = control.monitor.iteration;
  if (is_abandoned()) {
    summary_.abandoned_method = problem_.attempt.method;
    return;
  }
  const bool ran = control.monitor.first_residual_squared >= 0;
  Ending ending{.adjoint_error = problem_.adjoint_error, .least_condition = least_condition()};
  summary_.status = *status_;
  summary_.stopped_by = stopped_by_;
  ending.singular = is_square_method(problem_.attempt.method) && looks_singular(1e-2);
  if (ran && is_landweber() && control.monitor.blew_up(norms.residual * norms.residual))
    summary_.status = Status::diverged;
  ending.out_of_range = loss > precision().epsilon() * norms.solution && summary_.status != Status::diverged;
  // Rounding level is relative to x, and means nothing for one so large that zero would do better.
  ending.worse_than_zero = summary_.status == Status::precision_limit && !is_proximal(options_) &&
                           norms.residual > 1.01 * rhs_norm_;
  if (ending.out_of_range || ending.worse_than_zero) summary_.status = Status::breakdown;
  if (!summary_.has_answer()) summary_.stopped_by.reset();
  // Measured against b too, so that noise around an exact start is no growth.
  ending.residual_grew =
      ran && options_.l1 == 0 &&
      norms.residual > 1.01 * std::sqrt(control.monitor.first_residual_squared) + 1e-3 * rhs_norm_;

  summary_.method = problem_.attempt.method;
  summary_.setup = problem_.attempt.setup;
  summary_.tolerance = rules().tolerance;
  summary_.rhs_norm = std::ldexp(rhs_norm_, exponents_.residual());
  summary_.residual_norm = std::ldexp(norms.misfit, exponents_.residual());
  summary_.normal_residual_norm = std::ldexp(norms.normal_residual, exponents_.normal_residual());
  summary_.solution_norm = std::ldexp(norms.solution, exponents_.solution());
  summary_.condition_estimate = condition_estimate();

  TermLoader& loader = problem_.attempt.matrix.terms();
  if (is_landweber())
    summary_.step = options_.step.value_or(std::ldexp(control.stepping.omega, step_exponent()));
  summary_.step_was_reduced = control.stepping.was_reduced;
  if (summary_.step_was_reduced)
    loader.raise_squared_norm(problem_.terms, 1 / (step_margin * control.stepping.omega));
  if (needs_norm(options_) || ending.residual_grew || summary_.status == Status::diverged) {
    summary_.matrix_norm =
        std::ldexp(std::sqrt(loader.squared_norm(problem_.terms)), exponents_.matrix_norm());
    ending.safe_step =
        std::ldexp(1 / (step_margin * loader.squared_norm_with_scaling(problem_.terms)), step_exponent());
  }
  add_warnings(summary_, options_, ending);
}

}  // namespace warpsolve::detail
