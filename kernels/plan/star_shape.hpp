// The five- and seven-point stencils, whose diagonals are 0, +-1, +-line and perhaps +-plane. A thread walks
// along the outermost of those, so that its terms of g meet in registers. In three dimensions a block's warps
// lie on neighbouring lines, whose terms meet in shared memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

inline constexpr int star_warps = 8;
inline constexpr int star_threads = star_warps * warp_size;

/// Where a thread starts, and which of its neighbours on the grid its block has.
struct StarPlace {
  int row;
  bool active;
  bool has_left;
  bool has_right;
  bool has_above;
  bool has_below;
};

struct StarShape {
  int line = 0;
  int stride = 0;  ///< Between a thread's rows: a plane, or else a line.
  int walk = 0;    ///< Rows to a thread.
  int blocks = 0;

  [[nodiscard]] WARPSOLVE_HD int tiles_across() const { return ceil_div(line, warp_size); }
  [[nodiscard]] WARPSOLVE_HD int tiles() const {
    return tiles_across() * ceil_div(ceil_div(stride, line), star_warps);
  }

  [[nodiscard]] WARPSOLVE_HD StarPlace in_lines(int block, int thread) const {
    const int lane = thread % warp_size;
    const int number = block * star_threads + thread;
    const int x = number % line;
    return {number / line * walk * line + x,      true,  lane > 0 && x > 0,
            lane + 1 < warp_size && x + 1 < line, false, false};
  }
  [[nodiscard]] WARPSOLVE_HD StarPlace in_planes(int block, int thread) const {
    const int lane = thread % warp_size;
    const int warp = thread / warp_size;
    const int tile = block % tiles();
    const int x = tile % tiles_across() * warp_size + lane;
    const int in_plane = (tile / tiles_across() * star_warps + warp) * line + x;
    return {block / tiles() * walk * stride + in_plane,
            x < line && in_plane < stride,
            lane > 0,
            lane + 1 < warp_size && x + 1 < line && in_plane + 1 < stride,
            warp > 0,
            warp + 1 < star_warps && in_plane + line < stride};
  }
};

/// `offsets` are the diagonals', ascending. Empty for any other pattern, and for lines too short to coalesce.
inline std::optional<StarShape> star_shape(const MatrixStatistics& matrix, const std::vector<int>& offsets,
                                           std::int64_t most_blocks, const DeviceFacts& device) {
  if (offsets.size() != 5 && offsets.size() != 7) return std::nullopt;
  const int* const centre = &offsets[offsets.size() / 2];
  StarShape shape{centre[2], offsets.back()};
  if (centre[-2] != -shape.line || centre[-1] != -1 || centre[0] != 0 || centre[1] != 1 ||
      offsets.front() != -shape.stride || shape.line < warp_size)
    return std::nullopt;
  const bool has_planes = offsets.size() == 7;
  if (has_planes && shape.stride < star_warps * std::int64_t{shape.line}) return std::nullopt;
  const std::int64_t strides = ceil_div(matrix.rows, shape.stride);
  const auto blocks_for = [&](std::int64_t walk) {
    const std::int64_t walks = ceil_div(strides, walk);
    return has_planes ? walks * shape.tiles() : ceil_div(walks * shape.line, star_threads);
  };
  // A walk costs two more atomics at its ends, but there must be threads enough to fill the GPU.
  std::int64_t walk =
      std::clamp<std::int64_t>(matrix.rows / (3072L * device.multiprocessors), 2, has_planes ? 16 : 8);
  while (walk < strides && blocks_for(walk) > most_blocks) ++walk;
  const std::int64_t reach = matrix.rows + (star_threads + 2L * shape.stride) * (walk + 1);
  if (blocks_for(walk) > most_blocks || reach > INT32_MAX) return std::nullopt;
  shape.walk = static_cast<int>(walk);
  shape.blocks = static_cast<int>(blocks_for(walk));
  return shape;
}

}  // namespace warpsolve::detail
