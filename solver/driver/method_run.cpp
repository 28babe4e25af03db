#include "solver/driver/method_run.hpp"

#include <algorithm>
#include <utility>

#include "solver/driver/batches.hpp"
#include "solver/driver/report.hpp"

namespace warpsolve::detail {
namespace {

// Below this many rows and columns, systems take little memory and save a wait for the device in each solve.
constexpr std::int64_t short_vectors = 1 << 18;

bool is_open(const Judge& judge) { return judge.is_open(); }

}  // namespace

bool run_side_by_side(Engine& engine, std::size_t count) {
  const OperatorFacts& facts = engine.matrix().facts();
  return facts.rows + facts.cols < short_vectors ||
         std::cmp_greater_equal(count, engine.matrix().fewest_shared_systems());
}

MethodRun::MethodRun(const Solve& solve, const Problem& problem, std::size_t count, Handovers handovers)
    : solve_(solve),
      problem_(problem),
      handovers_(handovers),
      options_(solve.options),
      workspace_(solve.workspace),
      program_(solve.matrix.program(problem.operands.recipe)),
      trace_(options_.record_history ? trace_capacity : 0) {
  // The method's own vectors come first, since sharing can do without memory and they cannot.
  const SystemNeeds needs = problem.needs();
  workspace_.reserve(needs, 1);
  // Ranks could have room for different numbers of systems.
  if (count == 1 || solve.matrix.ranks().split) return;
  if (problem.operands.subsets != nullptr && problem.operands.subsets->each.size() > 1) return;
  Engine& engine = solve.matrix.engine();
  fewest_shared_ = engine.matrix().fewest_shared_systems();
  const std::size_t most = std::min<std::size_t>(count, most_systems);
  if (run_side_by_side(engine, most)) width_ = workspace_.reserve(needs, static_cast<int>(most));
}

template <class Predicate>
MethodRun::Some MethodRun::those_where(Predicate holds) {
  Some some;
  for (std::optional<Running>& running : running_) {
    if (running && !running->finished && holds(running->judge)) some.push_back(&*running);
  }
  return some;
}

void MethodRun::load(std::span<const std::size_t> columns) {
  const Systems& given = solve_.systems;
  const auto queue = [&](Running& running, bool with_start) {
    running.system.load(given.b + running.column * given.b_stride,
                        with_start ? given.x + running.column * given.x_stride : nullptr);
  };
  for (std::optional<Running>& running : running_) running.reset();
  const bool with_start = options_.start_from_x && (!problem_.attempt.from_zero || options_.damp == 0);
  for (int k = 0; k < std::ssize(columns); ++k)
    queue(running_[k].emplace(solve_, problem_, program_, k, columns[k]), with_start);
  workspace_.fetch_scalars();
  for (Running* running : those_where(is_open)) {
    running->system.check_inputs();
    if (with_start && !running->system.keeps_start()) {
      queue(*running, false);
      workspace_.fetch_scalars();
    }
  }
  for (Running* running : those_where(is_open)) {
    if (!solve_.is_probe) running->system.set_aside_unreachable();
    running->system.choose_scale();
  }
}

void MethodRun::run() {
  for (Running* running : those_where(is_open)) {
    running->system.begin(solve_.summaries[running->column].iterations);
    running->judge.set_goals();
  }
  iterate();
  finish_closed();
}

void MethodRun::iterate() {
  const PreparedMatrix& matrix = solve_.matrix;
  const Operator* const preconditioner = problem_.operands.preconditioner;
  const double guess = matrix.facts().seconds_per_sweep +
                       (preconditioner != nullptr ? preconditioner->facts().seconds_per_sweep : 0);
  BatchSizer batches(guess * static_cast<double>(those_where(is_open).size()));
  // A GPU's callbacks are called for every iteration that is queued, even past the stop, and may be dear.
  const bool one_by_one = problem_.has_rough_norm() && !options_.iterations &&
                          matrix.engine().context().location() == Memory::device;
  const double time_limit = options_.time_limit.value_or(infinity);
  const std::int64_t every = options_.iterate_every.value_or(std::numeric_limits<std::int64_t>::max());
  while (true) {
    judge_waiting();
    end_cancelled();

    const Some open = those_where(is_open);
    if (open.empty()) return;
    const double began = solve_.clock.seconds();
    const std::int64_t batch = one_by_one ? 1 : batches.next(!options_.iterations, began, time_limit - began);
    // Each rank has its own clock and token, and the most cautious decides.
    std::array<double, 3> view{options_.cancel.stop_requested() ? 1.0 : 0.0, began,
                               -static_cast<double>(batch)};
    matrix.ranks().maximise(view);
    const bool cancelled = view[0] != 0;
    if (cancelled || view[1] >= time_limit) {
      for (Running* running : open) running->judge.end(cancelled ? Status::cancelled : Status::time_limit);
      judge_waiting();
      return;
    }

    std::array<std::int64_t, most_systems> before{};
    std::int64_t most_left = 0;
    auto count = static_cast<std::int64_t>(-view[2]);
    for (std::size_t k = 0; k < open.size(); ++k) {
      const Monitor& monitor = open[k]->system.control().monitor;
      before[k] = monitor.iteration;
      most_left = std::max(most_left, monitor.limit - monitor.iteration);
      count = std::min(count, every - monitor.iteration % every);
      open[k]->judge.forget_measurement();
    }
    // Which systems are still open depends on the clock, so a deterministic solve keeps them all.
    const Some some =
        those_where([&](const Judge& judge) { return matrix.deterministic || judge.is_open(); });
    run_batch(some, std::min(count, most_left), batches.seconds_each() / static_cast<double>(some.size()));
    std::int64_t most_run = 0;
    for (std::size_t k = 0; k < open.size(); ++k)
      most_run = std::max(most_run, open[k]->system.control().monitor.iteration - before[k]);
    batches.observe(most_run, solve_.clock.seconds() - began);
    for (std::size_t k = 0; k < open.size(); ++k) publish_progress(*open[k], before[k]);
    if (solve_.systems.watcher != nullptr) finish_closed();
  }
}

void MethodRun::judge_waiting() {
  const auto is_waiting = [](const Judge& judge) { return judge.is_waiting(); };
  for (Running* running : those_where(is_waiting)) running->judge.review_pace();
  for (Running* running : those_where(is_waiting)) running->judge.forecast();
  // A judge that changes x waits for it to be measured again.
  for (Some waiting = those_where(is_waiting); !waiting.empty(); waiting = those_where(is_waiting)) {
    measure(waiting);
    for (Running* running : waiting) running->judge.decide();
  }
}

void MethodRun::run_batch(const Some& some, std::int64_t count, double seconds_each) {
  const Lockstep lockstep(solve_.matrix.ranks());
  PerSystem<Operands<void>> all;
  PerSystem<Operands<void>> starting;
  for (const Running* running : some) {
    const Operands<void>& operands = running->system.operands();
    all.push_back(operands);
    if (running->system.control().monitor.starting) starting.push_back(operands);
    program_.arm(workspace_.state_on_host(operands.system));
  }
  const bool shared = some.size() >= fewest_shared_;
  // Which systems restart at one look depends on the clock, and results must not.
  const bool share_start =
      shared && starting.size() == some.size() && some[0]->system.control().monitor.restarts == 0;
  workspace_.send_scalars();
  if (!starting.empty()) program_.start(starting.span(), share_start);
  program_.iterate(all.span(), count, {shared, seconds_each});
  workspace_.fetch_scalars();
}

void MethodRun::end_cancelled() {
  ColumnWatcher* const watcher = solve_.systems.watcher;
  if (watcher == nullptr) return;
  for (Running* running : those_where(is_open)) {
    if (watcher->is_cancelled(solve_.systems.first_column + running->column))
      running->judge.end(Status::cancelled);
  }
}

void MethodRun::measure(const Some& some) {
  if (some.empty()) return;
  const Lockstep lockstep(solve_.matrix.ranks());
  Passes& passes = solve_.matrix.engine().passes();
  const double omega = problem_.matrix_squared > 0 ? 1 / (step_margin * problem_.matrix_squared) : 1;
  PerSystem<Operands<void>> measured;
  for (const Running* running : some) {
    Operands<void> operands = running->system.as_given();
    SystemScalars* const in_context = workspace_.scalars(operands.system);
    // What a denoiser leaves in place depends on the step.
    running->system.scalars().measuring =
        passes.measuring(running->system.control().terms, options_.prox ? problem_.first_step() : omega, 0,
                         &in_context->measurement);
    operands.state_memory = &in_context->measuring;
    measured.push_back(operands);
  }
  workspace_.send_scalars();
  for (const Running* running : some) {
    if (!running->system.control().monitor.starting) program_.settle(running->system.operands());
  }
  passes.measure(measured.span(), some.size() >= fewest_shared_ && !solve_.matrix.deterministic);
  workspace_.fetch_scalars();
  for (Running* running : some) running->judge.take_measurement();
}

void MethodRun::publish_progress(const Running& running, std::int64_t before) {
  const System& system = running.system;
  const Monitor& monitor = system.control().monitor;
  if (options_.record_history) {
    const Allocator& memory = solve_.matrix.engine().context().allocator();
    memory.copy(trace_.data(), monitor.trace,
                std::min(monitor.iteration, trace_capacity) * sizeof(SquaredNorms));
    memory.wait();
    for (std::int64_t k = before; k < monitor.iteration; ++k)
      solve_.summaries[running.column].history.push_back(system.progress(k + 1, trace_[k % trace_capacity]));
  }
  if (solve_.systems.show) {
    if (!monitor.starting) program_.settle(system.operands());
    system.unscale_into(workspace_.column_scratch());
    workspace_.fetch_scalars();
    solve_.systems.show(solve_.systems.first_column + running.column, workspace_.column_scratch().data);
  }
  if (options_.on_progress) options_.on_progress(system.progress(monitor.iteration, monitor.latest));
}

void MethodRun::finish_closed() {
  const Some closed = those_where([](const Judge& judge) { return !judge.is_open(); });
  if (closed.empty()) return;
  measure(those_where([](const Judge& judge) { return !judge.is_open() && !judge.is_measured(); }));
  const Systems& given = solve_.systems;
  for (Running* running : closed) {
    running->judge.close();
    handovers_[running->column] = running->judge.handover();
  }
  // The judges have changed the host's copies, which the fetch below would undo.
  workspace_.send_scalars();
  for (Running* running : closed) {
    if (!handovers_[running->column]) running->system.store(given.x + running->column * given.x_stride);
  }
  workspace_.fetch_scalars();
  for (Running* running : closed) {
    running->finished = true;
    Summary& summary = solve_.summaries[running->column];
    summary.iterations = running->system.control().monitor.iteration;
    if (handovers_[running->column]) continue;
    summary.setup = solve_.setup;
    report(solve_, problem_, running->system, running->judge, summary);
    if (given.watcher != nullptr && !given.is_part) given.watcher->finished(running->column);
  }
}

}  // namespace warpsolve::detail
