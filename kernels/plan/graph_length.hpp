// How many iterations one CUDA graph holds.
#pragma once

#include <algorithm>
#include <bit>

namespace warpsolve::detail {

/// More would take longer to capture than the gaps between graphs cost.
inline constexpr int longest_graph = 16;

/// A power of two: enough iterations that the few microseconds between two graphs are lost among them.
inline int graph_length(double seconds_each) {
  constexpr double long_enough = 2e-3;
  const double wanted =
      seconds_each * longest_graph > long_enough ? long_enough / seconds_each : longest_graph;
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(wanted, 1.0))));
}

}  // namespace warpsolve::detail
