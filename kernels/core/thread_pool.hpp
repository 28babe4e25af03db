#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace warpsolve::detail {

/// The cores that this process may run on.
int available_cores();

/// Runs numbered tasks on a few threads. Tasks are claimed one at a time and the caller works too, so a
/// thread that has lost its core to another process delays nobody unless it holds a task. OpenMP's barriers
/// wait for every thread, which costs a scheduler time slice in each iteration.
class ThreadPool {
 public:
  /// `threads` counts the caller; 0 means available_cores().
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] int threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls task(k) for each k in [0, count), waits, and rethrows the exception of the lowest k that threw.
  /// Allocates nothing. One call at a time.
  template <class Task>
  void run(int count, const Task& task) {
    run_erased(count, &task, [](const void* context, int k) { (*static_cast<const Task*>(context))(k); });
  }

 private:
  using Call = void (*)(const void*, int);

  void run_erased(int count, const void* context, Call call);
  void claim_tasks();
  void work();
  void stop();

  const void* context_ = nullptr;
  Call call_ = nullptr;
  int count_ = 0;
  alignas(64) std::atomic<int> unclaimed_{0};
  alignas(64) std::atomic<int> unfinished_{0};
  alignas(64) std::atomic<int> generation_{0};
  std::atomic<bool> stopping_{false};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int failed_task_ = 0;
  std::vector<std::thread> workers_;
};

}  // namespace warpsolve::detail
