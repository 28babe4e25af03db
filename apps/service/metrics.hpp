#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "apps/report/report.hpp"

namespace warpsolve::service {

struct Gauge {
  std::string_view name;
  std::string_view help;
  std::int64_t value;
};

/// Thread-safe. No label holds a client's text, so the number of series is bounded.
class Metrics {
 public:
  void count_response(unsigned status);
  void count_solve(const report::SolveReport& report);

  /// In Prometheus's text format.
  [[nodiscard]] std::string render(std::initializer_list<Gauge> gauges) const;

 private:
  static constexpr std::array bucket_seconds{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                             0.1,    0.25,  1.0,    5.0,   30.0, 300.0};

  mutable std::mutex mutex_;
  std::map<unsigned, std::int64_t> responses_;
  std::map<Status, std::int64_t> solves_;
  std::int64_t batched_ = 0;
  std::int64_t iterations_ = 0;
  std::array<std::int64_t, bucket_seconds.size() + 1> buckets_{};
  double seconds_ = 0;
};

}  // namespace warpsolve::service
