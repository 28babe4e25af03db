// The geometry of a banded sweep that takes its column pass along. The grid moves down the rows in waves. A column
// is updated `lag` waves after the last row that touches it, while its x and g are still in L2.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/knob.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

/// The common stencils in two and three dimensions, whose rows fit few registers.
inline constexpr int few_diagonals = 9;

/// A block's eighth warp keeps in step with the other blocks.
inline constexpr int wavefront_workers = 7 * warp_size;
WARPSOLVE_HD constexpr int wavefront_blocks_per_multiprocessor(int scalar_bytes) { return scalar_bytes == 4 ? 4 : (scalar_bytes == 8 ? 3 : 2); }

struct WavefrontShape {
  int blocks = 0;
  int rounds = 0;  ///< Rows for each worker in a wave.
  int lag = 0;
  int waves = 0;
  int lowest = 0;  ///< No more than zero or any diagonal's offset.
  int ring = 0;    ///< Column j's g is at (j - lowest) modulo this.

  [[nodiscard]] WARPSOLVE_HD int wave() const { return blocks * rounds * wavefront_workers; }
  [[nodiscard]] bool stays_cached(int scalar_bytes, const DeviceFacts& device) const {
    return std::int64_t{ring} * scalar_bytes <= device.l2_bytes / 2;
  }
};

/// `offsets` are the diagonals', ascending.
inline std::optional<WavefrontShape> wavefront_shape(const MatrixStatistics& matrix, const std::vector<int>& offsets,
                                                     const DeviceFacts& device) {
  constexpr std::int64_t longest = 1 << 29;  // Keeps every index and sum of indices within an int.
  if (std::ssize(offsets) > few_diagonals || !device.cooperative_launch || std::max(matrix.rows, matrix.cols) > longest) return std::nullopt;
  WavefrontShape shape{.rounds = knob("ROUNDS", 2), .lag = knob("LAG", 2), .lowest = -round_up(std::max(-offsets.front(), 0), warp_size)};
  const int most_blocks = wavefront_blocks_per_multiprocessor(matrix.scalar_bytes) * device.multiprocessors;
  const int span = static_cast<int>(std::max(matrix.rows, matrix.cols - shape.lowest));
  shape.blocks = std::min(most_blocks, ceil_div(span, shape.rounds * wavefront_workers));
  shape.waves = ceil_div(span, shape.wave()) + shape.lag;
  // A place is known to be clear again two lags after its last row.
  const int band = round_up(std::max(offsets.back(), 0) - shape.lowest, warp_size);
  shape.ring = std::min(2 * shape.lag, shape.waves - shape.lag) * shape.wave() + band;
  return shape;
}

}  // namespace warpsolve::detail
