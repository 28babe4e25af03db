#include "apps/service/scheduler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <warpsolve/error.hpp>

#include "apps/service/refusal.hpp"
#include "solver/driver/memory_needs.hpp"
#include "solver/driver/method_run.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::service {
namespace {

// A solve looks up about every 20 ms, so a long one's turn ends at its first look.
constexpr double turn_seconds = 0.01;
// Jobs with a running batch's options probably take as long, and do better to gather for the next batch.
constexpr double gathering_seconds = 0.25;
// A new workspace must estimate the matrix's norm again, so one is kept for passing a long solve.
constexpr std::ptrdiff_t most_idle_workspaces = 2;

bool can_join(const Job& job, const Job& first) {
  return &job == &first || (!job.runs_alone && !first.runs_alone && job.options_key == first.options_key);
}

/// Equal for options that solve on the same forms of the matrix.
std::string forms_for(const SolveOptions& options) {
  return fmt::format("{} {} {} {} {}", options.real, detail::has_penalty_rows(options),
                     options.smooth > 0 ? options.shape : std::vector<std::int64_t>{},
                     options.subsets.value_or(1), options.row_subsets.empty());
}

/// What a job holds beside its workspace's own vectors, if it solves so many systems at a time: other forms
/// of the matrix, their vectors, and a b and x in their terms for every column.
double derived_needs(const Setup& setup, const Job& job, std::size_t systems) {
  const double forms = detail::derived_bytes(setup, job.options);
  if (forms == 0) return 0;
  const auto column = static_cast<double>((setup.rows + (4 + job.options.shape.size()) * setup.cols) *
                                          detail::Precision{setup.scalar}.bytes());
  return std::ceil(forms) + static_cast<double>(job.columns) * column +
         static_cast<double>(systems) *
             detail::most_system_bytes(setup.scalar, setup.rows, setup.cols, job.options);
}

}  // namespace

Scheduler::Scheduler(std::unique_ptr<detail::PreparedMatrix> matrix, Setup setup, Budget::Share memory,
                     Workers& workers, std::function<void()> reclaim)
    : setup_(std::move(setup)),
      workers_(workers),
      reclaim_(std::move(reclaim)),
      memory_(std::move(memory)),
      system_bytes_(detail::most_system_bytes(setup_.scalar, setup_.rows, setup_.cols, {})),
      deterministic_(matrix->deterministic) {
  workspaces_.push_back({std::move(matrix), memory_.split(system_bytes_), system_bytes_});
}

void Scheduler::submit(Job job) {
  // Sharing changes the last bits, and a time limit would be shared too.
  job.runs_alone = job.runs_alone || job.columns > 1 || job.options.time_limit || deterministic_;
  // The columns of these all end together, and a list of dampings is one request's.
  job.runs_alone = job.runs_alone || job.is_indivisible || job.options.method == Method::mlem ||
                   detail::derived_bytes(setup_, job.options) > 0;
  Lock lock(mutex_);
  waiting_.push_back(std::move(job));
  if (serving_ != next_ticket_) return;
  const std::uint64_t ticket = next_ticket_++;
  lock.unlock();
  run_batches(ticket);
}

void Scheduler::release_spare(IfBusy if_busy) {
  Lock lock(mutex_);
  if (if_busy == IfBusy::skip && serving_ != next_ticket_) return;
  const std::uint64_t ticket = next_ticket_++;
  wait_for_turn(lock, ticket);
  lock.unlock();
  shrink_idle_workspaces();
  lock.lock();
  if (waiting_.empty()) {
    end_turn();
    return;
  }
  // Jobs that came meanwhile were left for the holder of this ticket.
  lock.unlock();
  if (!workers_.start([self = shared_from_this(), ticket] { self->run_batches(ticket); }))
    run_batches(ticket);
}

/// A job that this leaves waiting has a batch in its way, whose thread will come to it.
void Scheduler::run_batches(std::uint64_t ticket) {
  Lock lock(mutex_);
  wait_for_turn(lock, ticket);
  for (auto first = next_to_start(); first != waiting_.end(); first = next_to_start()) {
    if (!run_batch(lock, first)) break;
    if (turn_clock_.seconds() > turn_seconds) pass_turn(lock);
  }
  end_turn();
}

Jobs::iterator Scheduler::next_to_start() {
  waiting_.remove_if([](const Job& job) {
    if (!job.is_given_up()) return false;
    job.done({});
    return true;
  });
  return std::ranges::find_if_not(waiting_, [&](const Job& job) { return should_wait(job); });
}

bool Scheduler::should_wait(const Job& job) const {
  if (job.runs_alone) return false;
  const Method method = job.options.method;
  const bool fixed_cost =
      job.options.iterations && (method == Method::automatic || !detail::traits_of(method).krylov);
  return std::ranges::any_of(runs_, [&](const Run& run) {
    return run.options_key == job.options_key && (fixed_cost || run.seconds < gathering_seconds);
  });
}

/// False if there is no workspace for it.
bool Scheduler::run_batch(Lock& lock, Jobs::iterator first) {
  const auto joins = [&](const Job& job) { return can_join(job, *first); };
  std::size_t count = std::count_if(first, waiting_.end(), joins);
  lock.unlock();
  Workspace* workspace = nullptr;
  std::size_t width = 1;
  try {
    workspace = find_workspace();
    if (workspace != nullptr) {
      count = std::min<std::size_t>(count, detail::most_systems);
      // One after another in a single solve, a short one could not pass a long one.
      const auto can_share = [&](std::size_t jobs) {
        return jobs > 1 && detail::run_side_by_side(workspace->matrix->engine(), jobs);
      };
      width = make_room(*workspace, *first, can_share(count) ? count : first->columns);
      count = can_share(std::min(count, width)) ? std::min(count, width) : 1;
      runs_.push_back({first->options_key, workspace});
    }
  } catch (const std::exception&) {
    first->done({.failure = std::current_exception()});
    lock.lock();
    waiting_.erase(first);
    return true;
  }
  lock.lock();
  if (workspace == nullptr) return false;

  Jobs jobs;
  for (auto next = first; jobs.size() < count;) {
    const auto job = next++;
    if (joins(*job)) jobs.splice(jobs.end(), waiting_, job);
  }
  lock.unlock();
  const auto run = std::prev(runs_.end());
  Jobs again = solve_batch(std::move(jobs), *workspace->matrix, setup_, width, [&] { offer_turn(*run); });
  runs_.erase(run);
  drop_spare_workspace();
  lock.lock();
  waiting_.splice(waiting_.begin(), again);
  return true;
}

bool Scheduler::is_idle(const Workspace& workspace) const {
  return std::ranges::count(runs_, &workspace, &Run::workspace) == 0;
}

/// Null if all are taken and there is no memory for another.
Scheduler::Workspace* Scheduler::find_workspace() {
  const auto idle =
      std::ranges::find_if(workspaces_, [&](const Workspace& workspace) { return is_idle(workspace); });
  if (idle != workspaces_.end()) return &*idle;
  Budget::Share memory(memory_.budget());
  if (!grow(memory, system_bytes_)) return nullptr;
  try {
    workspaces_.push_back({workspaces_.front().matrix->sibling(), std::move(memory), system_bytes_});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
    return nullptr;
  }
  return &workspaces_.back();
}

void Scheduler::drop_spare_workspace() {
  if (std::ssize(workspaces_) <= std::ssize(runs_) + most_idle_workspaces) return;
  auto last_idle = std::prev(workspaces_.end());
  while (!is_idle(*last_idle)) --last_idle;
  workspaces_.erase(last_idle);
}

/// Keeps one workspace, so that a solve can always run.
void Scheduler::shrink_idle_workspaces() {
  workspaces_.sort([](const Workspace& a, const Workspace& b) { return a.memory.size() > b.memory.size(); });
  for (auto workspace = workspaces_.begin(); workspace != workspaces_.end() && workspaces_.size() > 1;) {
    workspace = is_idle(*workspace) ? workspaces_.erase(workspace) : std::next(workspace);
  }
  Workspace& last = workspaces_.front();
  if (!is_idle(last) || last.memory.size() <= system_bytes_) return;
  try {
    last.matrix = last.matrix->sibling();  // A workspace never gives up its vectors.
  } catch (const std::exception&) {
    return;  // The old one still serves, and its next solve reports a failed device.
  }
  last = {std::move(last.matrix), last.memory.split(system_bytes_), system_bytes_};
}

bool Scheduler::grow(Budget::Share& share, double bytes) const {
  if (share.resize(bytes)) return true;
  reclaim_();
  return share.resize(bytes);
}

void Scheduler::release_derived(Workspace& workspace) {
  if (workspace.derived_bytes == 0) return;
  workspace.matrix->release_derived();
  workspace.memory.split(std::exchange(workspace.derived_bytes, 0)).release();
}

/// Returns how many of the columns one solve may take.
std::size_t Scheduler::make_room(Workspace& workspace, const Job& job, std::size_t columns) {
  const SolveOptions& options = job.options;
  const double each = std::max(workspace.system_bytes,
                               detail::most_system_bytes(setup_.scalar, setup_.rows, setup_.cols, options));
  const std::size_t wanted =
      detail::is_hybrid(options, job.rhs_columns) ? 1 : std::min<std::size_t>(columns, detail::most_systems);
  std::size_t systems = wanted;
  const auto derived = [&] { return std::max(workspace.derived_bytes, derived_needs(setup_, job, systems)); };
  const auto bytes = [&] {
    return static_cast<double>(std::max(systems, workspace.systems)) * each + workspace.remedy_bytes +
           derived();
  };
  if (derived_needs(setup_, job, 1) > 0 &&
      std::exchange(workspace.forms, forms_for(options)) != forms_for(options))
    release_derived(workspace);
  if (!workspace.memory.resize(bytes())) {
    for (Workspace& other : workspaces_) {
      if (is_idle(other)) release_derived(other);
    }
  }
  if (!grow(workspace.memory, bytes())) {
    // The width changes the last bits, which must not depend on what else is resident.
    while (!deterministic_ && !job.is_indivisible && systems > 1 && !workspace.memory.resize(bytes()))
      --systems;
    reserve_resident(workspace.memory, bytes(),
                     derived() > 0
                         ? "the vectors of this solve, with its second copy of the matrix or its basis,"
                         : "the vectors of this solve");
  }
  workspace.system_bytes = each;
  workspace.systems = std::max(workspace.systems, systems);
  workspace.derived_bytes = derived();

  const detail::RemedyNeeds remedy = detail::remedy_needs(setup_, options);
  if (remedy.bytes > workspace.remedy_bytes) {
    const double with_it = bytes() - workspace.remedy_bytes + remedy.bytes;
    // What may never be built is no reason to take memory from other matrices.
    const bool fits = remedy.is_optional ? workspace.memory.resize(with_it) : grow(workspace.memory, with_it);
    if (!fits && !remedy.is_optional) reserve_resident(workspace.memory, with_it, "the preconditioner");
    if (fits || !remedy.is_optional) workspace.remedy_bytes = remedy.bytes;
  }
  workspace.matrix->remedy_bytes = remedy.bytes <= workspace.remedy_bytes ? workspace.remedy_bytes : 0;
  return systems == wanted ? columns : systems;
}

void Scheduler::offer_turn(Run& run) {
  if (run.slice.seconds() < turn_seconds) return;
  run.seconds += run.slice.seconds();
  Lock lock(mutex_);
  const bool all_in_batches = next_ticket_ - serving_ == runs_.size();
  if (next_to_start() != waiting_.end() && all_in_batches &&
      workers_.start([self = shared_from_this(), ticket = next_ticket_] { self->run_batches(ticket); })) {
    ++next_ticket_;
  }
  pass_turn(lock);
  run.slice = {};
}

void Scheduler::wait_for_turn(Lock& lock, std::uint64_t ticket) {
  turn_changed_.wait(lock, [&] { return serving_ == ticket; });
  turn_clock_ = {};
}

void Scheduler::end_turn() {
  ++serving_;
  turn_changed_.notify_all();
}

void Scheduler::pass_turn(Lock& lock) {
  const std::uint64_t ticket = next_ticket_++;
  end_turn();
  wait_for_turn(lock, ticket);
}

}  // namespace warpsolve::service
