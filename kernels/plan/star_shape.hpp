// The five- and seven-point stencils, whose diagonals are 0, +-1, +-line and perhaps +-plane. A thread walks
// down a few lines, so that the terms of g from three lines meet in its registers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

struct StarShape {
  int line = 0;
  int walk = 0;  ///< Lines to a thread.
  int threads = 0;

  /// The others follow a line apart.
  [[nodiscard]] WARPSOLVE_HD int first_row(int thread) const {
    return thread / line * walk * line + thread % line;
  }
};

/// `offsets` are the diagonals', ascending. Empty for any other pattern, and for lines too short to coalesce.
inline std::optional<StarShape> star_shape(const MatrixStatistics& matrix, const std::vector<int>& offsets,
                                           std::int64_t most_threads, const DeviceFacts& device) {
  if (offsets.size() != 5 && offsets.size() != 7) return std::nullopt;
  const int* const centre = &offsets[offsets.size() / 2];
  const int line = centre[2];
  if (centre[-2] != -line || centre[-1] != -1 || centre[0] != 0 || centre[1] != 1 || line < warp_size)
    return std::nullopt;
  const std::int64_t lines = ceil_div(matrix.rows, line);
  // A walk costs two more atomics at its ends, but there must be threads enough to fill the GPU.
  std::int64_t walk = std::clamp<std::int64_t>(matrix.rows / (4096L * device.multiprocessors), 2, 8);
  while (walk < lines && ceil_div(lines, walk) * line > most_threads) ++walk;
  const std::int64_t threads = ceil_div(lines, walk) * line;
  if (threads > most_threads || (threads + 1024 + line) * (walk + 1) > INT32_MAX) return std::nullopt;
  return StarShape{line, static_cast<int>(walk), static_cast<int>(threads)};
}

}  // namespace warpsolve::detail
