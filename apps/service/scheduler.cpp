#include "apps/service/scheduler.hpp"

#include <algorithm>
#include <utility>
#include <warpsolve/error.hpp>

#include "apps/service/refusal.hpp"
#include "solver/group.hpp"

namespace warpsolve::service {
namespace {

// A solve looks up about every 20 ms, so a long one's turn ends at its first look.
constexpr double turn_seconds = 0.01;
// Jobs with a running batch's options probably take as long, and do better to gather for the next batch.
constexpr double gathering_seconds = 0.25;
// A new seat must estimate the matrix's norm again, so one is kept for passing a long solve.
constexpr std::ptrdiff_t most_idle_seats = 2;

bool can_join(const Job& job, const Job& first) {
  return &job == &first || (!job.runs_alone && !first.runs_alone && job.options_key == first.options_key);
}

}  // namespace

double lane_bytes(ScalarType scalar, std::int64_t rows, std::int64_t cols) {
  // b and x, the most that a method adds to each, and the weights, scaling and bounds.
  return static_cast<double>((4 * rows + 9 * cols) * detail::Precision{scalar}.bytes());
}

Scheduler::Scheduler(std::unique_ptr<detail::PreparedMatrix> matrix, Setup setup, Budget& memory,
                     Workers& workers)
    : setup_(std::move(setup)),
      budget_(memory),
      workers_(workers),
      memory_(memory),
      lane_bytes_(lane_bytes(setup_.scalar, setup_.rows, setup_.cols)),
      deterministic_(matrix->deterministic) {
  reserve_resident(memory_, static_cast<double>(setup_.matrix_bytes), "the matrix");
  seats_.push_back({std::move(matrix), Budget::Share(memory)});
  reserve_resident(seats_.front().memory, lane_bytes_, "the vectors of a solve");
}

void Scheduler::submit(Job job) {
  // Sharing changes the last bits, and a time limit would be shared too.
  job.runs_alone = job.runs_alone || job.columns > 1 || job.options.time_limit || deterministic_;
  Lock lock(mutex_);
  waiting_.push_back(std::move(job));
  if (serving_ != next_ticket_) return;
  const std::uint64_t ticket = next_ticket_++;
  lock.unlock();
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
  const Method method = job.options.method;
  const bool fixed_cost = job.options.iterations && !job.runs_alone &&
                          (method == Method::automatic || method == Method::landweber);
  return std::ranges::any_of(runs_, [&](const Run& run) {
    return run.options_key == job.options_key && (fixed_cost || run.seconds < gathering_seconds);
  });
}

/// False if there is no seat for it.
bool Scheduler::run_batch(Lock& lock, Jobs::iterator first) {
  const auto joins = [&](const Job& job) { return can_join(job, *first); };
  std::size_t count = std::count_if(first, waiting_.end(), joins);
  lock.unlock();
  Seat* seat = nullptr;
  try {
    seat = find_seat();
    if (seat != nullptr) {
      count = make_room(*seat, *first, count);
      runs_.push_back({first->options_key, seat});
    }
  } catch (const std::exception&) {
    first->done({.failure = std::current_exception()});
    lock.lock();
    waiting_.erase(first);
    return true;
  }
  lock.lock();
  if (seat == nullptr) return false;

  Jobs jobs;
  for (auto next = first; jobs.size() < count;) {
    const auto job = next++;
    if (joins(*job)) jobs.splice(jobs.end(), waiting_, job);
  }
  lock.unlock();
  const auto run = std::prev(runs_.end());
  Jobs again = solve_batch(std::move(jobs), *seat->matrix, setup_, [&] { offer_turn(*run); });
  runs_.erase(run);
  drop_spare_seat();
  lock.lock();
  waiting_.splice(waiting_.begin(), again);
  return true;
}

bool Scheduler::is_idle(const Seat& seat) const { return std::ranges::count(runs_, &seat, &Run::seat) == 0; }

/// Null if all are taken and there is no memory for another.
Scheduler::Seat* Scheduler::find_seat() {
  const auto idle = std::ranges::find_if(seats_, [&](const Seat& seat) { return is_idle(seat); });
  if (idle != seats_.end()) return &*idle;
  Budget::Share memory(budget_);
  if (!memory.resize(lane_bytes_)) return nullptr;
  try {
    seats_.push_back({seats_.front().matrix->sibling(), std::move(memory)});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
    return nullptr;
  }
  return &seats_.back();
}

void Scheduler::drop_spare_seat() {
  if (std::ssize(seats_) <= std::ssize(runs_) + most_idle_seats) return;
  auto last_idle = std::prev(seats_.end());
  while (!is_idle(*last_idle)) --last_idle;
  seats_.erase(last_idle);
}

/// Returns how many of the jobs can run together.
std::size_t Scheduler::make_room(Seat& seat, const Job& first, std::size_t jobs) const {
  const auto bytes_for = [&](std::size_t columns) {
    const auto lanes = static_cast<double>(std::min<std::size_t>(columns, detail::most_lanes));
    return std::max(seat.memory.size(), lanes * lane_bytes_);
  };
  reserve_resident(seat.memory, bytes_for(first.columns), "the vectors of these right-hand sides");
  for (jobs = std::min<std::size_t>(jobs, detail::most_lanes); jobs > 1; --jobs) {
    // One after another in a single solve, a short one could not pass a long one.
    if (!detail::run_side_by_side(seat.matrix->engine(), jobs)) break;
    if (seat.memory.resize(bytes_for(jobs))) return jobs;
  }
  return 1;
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
