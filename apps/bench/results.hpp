// What the GPU benchmark measures. Times are in seconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <warpsolve/summary.hpp>

namespace warpsolve::bench {

struct ContenderResult {
  std::string name;
  std::string refusal{};  ///< Why it could not run, if so; nothing else is then set.
  Setup setup{};
  double difference = 0;  ///< From the literal loop's iterate, or else the tuned one's, relative.
  double iteration = 0;
  double nesterov_iteration = 0;
  std::optional<double> whole_solve{};  ///< 100 iterations from host b to host x, for the small workloads.
};

struct WorkloadResult {
  std::string name;
  ScalarType scalar = ScalarType::complex64;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;
  double csr_bytes = 0;
  double literal = 0;  ///< Zero in a quick run, as is nesterov_iteration.
  double tuned_csr = 0;
  double tuned = 0;
  std::string tuned_choices{};
  double csr_twice = 0;
  double values_once = 0;
  std::vector<ContenderResult> contenders{};
};

struct Results {
  std::string device;
  double read_bandwidth = 0;
  std::vector<WorkloadResult> workloads{};
};

}  // namespace warpsolve::bench
