// Work on a stream: only its two ends are serial, and they overlap with the work between them.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "kernels/core/thread_pool.hpp"

namespace warpsolve::detail {

/// Lets threads through in the order of their tickets.
class Turnstile {
 public:
  /// Returns false if the turn will never come.
  bool wait_for(std::int64_t ticket) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || turn_ == ticket; });
    return !closed_;
  }
  void pass() {
    const std::scoped_lock lock(mutex_);
    ++turn_;
    changed_.notify_all();
  }
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t turn_ = 0;
  bool closed_ = false;
};

/// Acts as `while (take(piece)) { transform(piece); deliver(piece); }`, down to which exception is thrown and
/// what was delivered before it, but transforms on every thread. Each thread reuses one Piece.
template <class Piece>
void run_pipeline(ThreadPool& pool, auto take, auto transform, auto deliver) {
  std::mutex taking;
  std::int64_t next_ticket = 0;
  bool exhausted = false;
  Turnstile turnstile;
  pool.run(pool.threads(), [&](int) {
    Piece piece;
    for (std::int64_t ticket = 0;; turnstile.pass()) {
      try {
        {
          const std::scoped_lock lock(taking);
          if (exhausted) return;
          ticket = next_ticket++;
          exhausted = true;  // Stays so if take() throws.
          if (!take(piece)) return;
          exhausted = false;
        }
        transform(piece);
        if (!turnstile.wait_for(ticket)) return;
        deliver(piece);
      } catch (...) {
        if (!turnstile.wait_for(ticket)) return;
        turnstile.close();
        throw;
      }
    }
  });
}

}  // namespace warpsolve::detail
