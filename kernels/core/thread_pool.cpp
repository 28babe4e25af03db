#include "kernels/core/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <system_error>
#include <utility>
#include <warpsolve/error.hpp>

#include "kernels/core/container.hpp"

namespace warpsolve::detail {
namespace {

// About the cost of sleeping and waking: long enough to bridge the gap between two passes.
constexpr std::chrono::microseconds spin_time{50};

void wait_for_change(const std::atomic<int>& value, int seen) {
  const auto give_up = std::chrono::steady_clock::now() + spin_time;
  while (value.load() == seen) {
    if (std::chrono::steady_clock::now() > give_up) value.wait(seen);
  }
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  const int present = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(std::max(1.0, std::min<double>(present, std::ceil(container_limits().cores))));
}

ThreadPool::ThreadPool(int threads) {
  const int wanted = threads > 0 ? threads : available_cores();
  workers_.reserve(static_cast<std::size_t>(wanted));
  try {
    for (int k = 1; k < wanted; ++k) workers_.emplace_back([this] { work(); });
  } catch (const std::system_error& error) {
    stop();
    throw Error(ErrorKind::memory, "cannot start " + std::to_string(wanted) + " threads: " + error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run_erased(int count, const void* context, Call call) {
  // A task that starts a run of its own finds the workers taken.
  if (count <= 1 || workers_.empty() || unfinished_ != 0) {
    for (int k = 0; k < count; ++k) call(context, k);
    return;
  }
  context_ = context;
  call_ = call;
  count_ = count;
  unfinished_ = count;
  unclaimed_ = count;
  ++generation_;
  generation_.notify_all();
  claim_tasks();
  for (int left = unfinished_; left != 0; left = unfinished_) wait_for_change(unfinished_, left);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// A claim keeps its run from ending, so the job's fields are read only after one succeeds.
void ThreadPool::claim_tasks() {
  int left = unclaimed_;
  while (left > 0) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    const int task = count_ - left;
    try {
      call_(context_, task);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      if (!failure_ || task < failed_task_) {
        failure_ = std::current_exception();
        failed_task_ = task;
      }
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
    left = unclaimed_;
  }
}

void ThreadPool::work() {
  for (int seen = generation_; !stopping_; seen = generation_) {
    claim_tasks();
    wait_for_change(generation_, seen);
  }
}

}  // namespace warpsolve::detail
