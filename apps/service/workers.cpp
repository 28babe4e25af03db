#include "apps/service/workers.hpp"

#include <exception>
#include <utility>

namespace warpsolve::service {

bool Workers::start(std::function<void()> task) {
  try {
    const std::scoped_lock lock(mutex_);
    if (idle_ == tasks_.size()) {
      threads_.emplace_back([this] { work(); });
      ++idle_;
    }
    tasks_.push_back(std::move(task));
  } catch (const std::exception&) {
    return false;
  }
  has_work_.notify_one();
  return true;
}

void Workers::finish() {
  std::unique_lock lock(mutex_);
  finishing_ = true;
  has_work_.notify_all();
  while (!threads_.empty()) {
    std::thread last = std::move(threads_.back());
    threads_.pop_back();
    lock.unlock();
    last.join();
    lock.lock();
  }
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return finishing_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;  // It may hold the last reference to a matrix, which is slow to free.
    lock.lock();
    ++idle_;
  }
}

}  // namespace warpsolve::service
