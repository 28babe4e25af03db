#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace warpsolve::service {

/// Starts every task at once, on an idle thread or a new one. Tasks wait for each other, so a pool of fixed
/// size could deadlock; the limits on the queue and the connections bound this one.
class Workers {
 public:
  ~Workers() { finish(); }

  /// False if the system has no thread to give. The task must not throw.
  [[nodiscard]] bool start(std::function<void()> task);
  /// Waits for every task, and for those that they start.
  void finish();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool finishing_ = false;
};

}  // namespace warpsolve::service
