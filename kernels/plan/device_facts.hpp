#pragma once

#include <cstddef>
#include <cstdint>

namespace warpsolve::detail {

/// What the planner knows of a GPU.
struct DeviceFacts {
  int compute_capability = 0;
  int multiprocessors = 0;
  std::int64_t shared_bytes_per_block = 0;
  std::int64_t shared_bytes_per_multiprocessor = 0;
  std::int64_t l2_bytes = 0;
  bool cooperative_launch = false;
  double bytes_per_second = 0;  ///< The memory's peak.
};

}  // namespace warpsolve::detail
