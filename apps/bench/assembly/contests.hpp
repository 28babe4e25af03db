#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/cuda/memory.hpp"

namespace warpsolve::bench::assembly {

struct Timing {
  std::string name;
  double seconds = 0;
};

struct Race {
  std::string title;
  double bytes = 0;  ///< Each input read once and each output written once; 0 where that bounds nothing.
  std::vector<Timing> timings{};  ///< Ours is first.
};

struct Contest {
  std::string_view name;
  /// Works on the allocator's stream. Throws if a rival's result differs from ours.
  std::vector<Race> (*run)(detail::cuda::Allocator& memory);
};

const std::vector<Contest>& contests();

}  // namespace warpsolve::bench::assembly
