#pragma once

#include <algorithm>
#include <cstdint>

#include "solver/methods/common/control.hpp"

namespace warpsolve::detail {

/// Decides how many iterations to queue before the host looks again. Results never depend on it.
class BatchSizer {
 public:
  explicit BatchSizer(double guessed_seconds_each) : seconds_each_(guessed_seconds_each) {}

  /// Iterations queued past the stop are wasted, so a solve that may stop early risks a tenth of its time so
  /// far.
  [[nodiscard]] std::int64_t next(bool may_stop_early, double elapsed, double seconds_left) const {
    const double wanted =
        may_stop_early ? std::clamp(elapsed / 10, shortest, longest) : (measured_ ? longest : longest / 10);
    const double count = std::min(wanted, seconds_left) / std::max(seconds_each_, 1e-9);
    return static_cast<std::int64_t>(std::clamp(count, 1.0, static_cast<double>(trace_capacity)));
  }

  [[nodiscard]] double seconds_each() const { return seconds_each_; }

  void observe(std::int64_t iterations, double seconds) {
    seconds_each_ = seconds / static_cast<double>(std::max<std::int64_t>(iterations, 1));
    measured_ = true;
  }

 private:
  // A look costs a GPU some 20 microseconds; a person notices a cancellation after some 100 ms.
  static constexpr double shortest = 4e-4;
  static constexpr double longest = 20e-3;

  double seconds_each_;
  bool measured_ = false;
};

}  // namespace warpsolve::detail
