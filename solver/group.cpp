#include "solver/group.hpp"

#include <algorithm>
#include <utility>

#include "solver/batches.hpp"
#include "solver/method_choice.hpp"

namespace warpsolve::detail {
namespace {

// Below this many rows and columns, lanes take little memory and save a wait for the device in each solve.
constexpr std::int64_t short_vectors = 1 << 18;

Problem problem_of(const Attempt& attempt) {
  const SolveOptions& options = attempt.options;
  TermLoader& loader = attempt.matrix.terms();
  Problem problem{attempt, loader.load(options, attempt.method)};
  if (needs_norm(options)) {
    problem.matrix_squared = loader.squared_norm(problem.terms);
    problem.scaled_squared = loader.squared_norm_with_scaling(problem.terms);
  }
  if (attempt.matrix.engine().facts().matrix_free) {
    problem.adjoint_error = attempt.matrix.adjoint_error();
  } else if (!options.iterations) {
    problem.lines = loader.line_scales(problem.terms);
  }
  problem.terms.recipe.seed = attempt.seed;
  return problem;
}

}  // namespace

bool run_side_by_side(Engine& engine, std::size_t count) {
  return engine.facts().rows + engine.facts().cols < short_vectors ||
         std::cmp_greater_equal(count, engine.fewest_shared_lanes());
}

Group::Group(const Attempt& attempt, const Systems& systems, std::span<Summary> summaries, std::size_t count)
    : problem_(problem_of(attempt)),
      engine_(attempt.matrix.engine()),
      options_(attempt.options),
      systems_(systems),
      summaries_(summaries),
      trace_(options_.record_history ? trace_capacity : 0) {
  // The method's own vectors come first, since sharing can do without memory and they cannot.
  engine_.prepare(problem_.terms.recipe, 1);
  // Ranks could have room for different numbers of lanes.
  if (count == 1 || engine_.facts().ranks->split) return;
  fewest_shared_ = engine_.fewest_shared_lanes();
  const std::size_t most = std::min<std::size_t>(count, most_lanes);
  if (run_side_by_side(engine_, most))
    width_ = engine_.prepare(problem_.terms.recipe, static_cast<int>(most));
}

template <class Predicate>
PerLane<int> Group::lanes_where(Predicate holds) const {
  PerLane<int> lanes;
  for (int lane = 0; lane < std::ssize(indices_); ++lane) {
    if (!finished_[lane] && holds(*columns_[lane])) lanes.push_back(lane);
  }
  return lanes;
}

void Group::load(std::span<const std::size_t> columns) {
  const auto queue = [&](int lane, bool with_start) {
    const std::size_t column = columns[lane];
    engine_.load(lane, systems_.b + column * systems_.b_stride,
                 with_start ? systems_.x + column * systems_.x_stride : nullptr);
  };
  const auto count = static_cast<int>(columns.size());
  for (int lane = 0; lane < count; ++lane) queue(lane, options_.start_from_x);
  engine_.look();
  indices_ = {};
  finished_.reset();
  for (int lane = 0; lane < count; ++lane) {
    indices_.push_back(columns[lane]);
    Column& column = columns_[lane].emplace(problem_, lane, summaries_[columns[lane]],
                                            systems_.count > 1 ? std::optional(columns[lane]) : std::nullopt);
    const bool keeps_start = column.keeps_start();
    if (!keeps_start && options_.start_from_x) {
      queue(lane, false);
      engine_.look();
    }
    column.choose_scale(keeps_start);
  }
}

void Group::run() {
  for (const int lane : lanes_where([](const Column&) { return true; })) columns_[lane]->begin();
  iterate();
  finish_closed_lanes();
}

void Group::iterate() {
  const bool deterministic = problem_.attempt.matrix.deterministic;
  const Stopwatch& clock = problem_.attempt.clock;
  const double time_limit = options_.time_limit.value_or(infinity);
  BatchSizer batches(engine_.facts().seconds_per_sweep * static_cast<double>(indices_.size()));
  while (true) {
    const PerLane<int> waiting = lanes_where([](const Column& column) { return column.is_waiting(); });
    measure(waiting.span());
    for (const int lane : waiting) columns_[lane]->judge();
    end_cancelled_lanes();

    const PerLane<int> open = lanes_where([](const Column& column) { return column.is_open(); });
    if (open.empty()) return;
    const double began = clock.seconds();
    const std::int64_t batch = batches.next(!options_.iterations, began, time_limit - began);
    // Each rank has its own clock and token, and the most cautious decides.
    std::array<double, 3> view{options_.cancel.stop_requested() ? 1.0 : 0.0, began,
                               -static_cast<double>(batch)};
    engine_.facts().ranks->maximise(view);
    const bool cancelled = view[0] != 0;
    if (cancelled || view[1] >= time_limit) {
      for (const int lane : open) columns_[lane]->end(cancelled ? Status::cancelled : Status::time_limit);
      return;
    }

    std::array<std::int64_t, most_lanes> before{};
    std::int64_t most_left = 0;
    for (const int lane : open) {
      const Monitor& monitor = engine_.control(lane).monitor;
      before[lane] = monitor.iteration;
      most_left = std::max(most_left, monitor.limit - monitor.iteration);
      columns_[lane]->forget_measurement();
    }
    // Which lanes are still open depends on the clock, so a deterministic solve keeps them all.
    const PerLane<int> lanes =
        lanes_where([&](const Column& column) { return deterministic || column.is_open(); });
    const std::int64_t count = std::min(static_cast<std::int64_t>(-view[2]), most_left);
    engine_.iterate(lanes.span(), count, lanes.size() >= fewest_shared_);
    std::int64_t most_run = 0;
    for (const int lane : open)
      most_run = std::max(most_run, engine_.control(lane).monitor.iteration - before[lane]);
    batches.observe(most_run, clock.seconds() - began);
    for (const int lane : open) publish_progress(lane, before[lane]);
    // Without the norm, a report may estimate it, in the first lane's vectors.
    if (systems_.watcher != nullptr && problem_.matrix_squared > 0) finish_closed_lanes();
  }
}

void Group::end_cancelled_lanes() {
  if (systems_.watcher == nullptr) return;
  for (const int lane : lanes_where([](const Column& column) { return column.is_open(); })) {
    if (systems_.watcher->is_cancelled(indices_[lane])) columns_[lane]->end(Status::cancelled);
  }
}

void Group::measure(Engine::Lanes lanes) {
  if (lanes.empty()) return;
  const double omega = problem_.matrix_squared > 0 ? 1 / (step_margin * problem_.matrix_squared) : 1;
  engine_.measure(lanes, omega, lanes.size() >= fewest_shared_ && !problem_.attempt.matrix.deterministic);
  for (const int lane : lanes) columns_[lane]->take_measurement();
}

void Group::publish_progress(int lane, std::int64_t before) {
  const Monitor& monitor = engine_.control(lane).monitor;
  const Column& column = *columns_[lane];
  if (options_.record_history) {
    engine_.copy_to_host(trace_.data(), engine_.trace(lane),
                         std::min(monitor.iteration, trace_capacity) * sizeof(SquaredNorms));
    for (std::int64_t k = before; k < monitor.iteration; ++k) {
      summaries_[indices_[lane]].history.push_back(column.progress(k + 1, trace_[k % trace_capacity]));
    }
  }
  if (options_.on_progress) options_.on_progress(column.progress(monitor.iteration, monitor.latest));
}

void Group::finish_closed_lanes() {
  const PerLane<int> closed = lanes_where([](const Column& column) { return !column.is_open(); });
  if (closed.empty()) return;
  measure(
      lanes_where([](const Column& column) { return !column.is_open() && !column.is_measured(); }).span());
  for (const int lane : closed) {
    if (systems_.x != nullptr && !columns_[lane]->is_abandoned())
      engine_.store(lane, columns_[lane]->exponents(), systems_.x + indices_[lane] * systems_.x_stride);
  }
  engine_.look();
  for (const int lane : closed) {
    finished_.set(lane);
    const bool abandoned = columns_[lane]->is_abandoned();
    columns_[lane]->report(systems_.x != nullptr ? engine_.loss(lane) : 0);
    if (systems_.watcher != nullptr && !abandoned) systems_.watcher->finished(indices_[lane]);
  }
}

}  // namespace warpsolve::detail
