#pragma once

#include <string>
#include <vector>

#include "apps/bench/cones/cases.hpp"
#include "kernels/cuda/memory.hpp"

namespace warpsolve::bench::cones {

struct Timing {
  std::string name;
  double bytes = 0;  ///< Each input read once, and each output written once.
  double seconds = 0;
};

struct Measurement {
  std::int64_t cones = 0;
  Timing barrier{};  ///< Values, gradient and total, left on the device.
  double seconds_with_wait = 0;
  double thread_per_cone_seconds = 0;
  double cpu_seconds = 0;
  std::vector<Timing> operations{};
};

/// Throws if the three barriers disagree. Works on the allocator's stream, which must not be the default one.
Measurement measure(const Case& which, bool all_operations, detail::cuda::Allocator& memory);

}  // namespace warpsolve::bench::cones
