// The geometry of the strip layout. Columns are cut into strips whose part of x fits a cache. Each strip's
// entries lie in row order and are dealt out in equal chunks, a warp to each, whatever the rows' lengths.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"

#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

/// The consecutive entries that a lane takes from a chunk: at least 64 bytes in flight.
WARPSOLVE_HD constexpr int strip_entries_for(int scalar_bytes) { return scalar_bytes == 4 ? 16 : 8; }

/// Of a lane's `entries` elements of `bytes` each, those that one load takes: 16 bytes, if there are so many.
WARPSOLVE_HD constexpr int elements_per_load(int bytes, int entries) {
  return 16 / bytes < entries ? 16 / bytes : entries;
}

/// Where a lane's k-th entry lies in its chunk, so that each load of a warp is contiguous.
WARPSOLVE_HD constexpr int place_in_chunk(int per_load, int lane, int k) {
  return (k / per_load * warp_size + lane) * per_load + k % per_load;
}

/// Shuffles each 32 places, so that columns at a power-of-two stride fall in different banks.
WARPSOLVE_HD constexpr unsigned swizzled(unsigned place) {
  return place ^ (((place >> 5U) ^ (place >> 10U)) & 31U);
}

/// How many chunks the entries [begin, end) touch. Each gives their row one partial sum.
WARPSOLVE_HD constexpr int chunks_touched(int begin, int end, int chunk) {
  return end > begin ? (end - 1) / chunk - begin / chunk + 1 : 0;
}

/// The strips whose sums one lane reads at a time, as it adds up a row.
WARPSOLVE_HD constexpr int strips_in_flight(int scalar_bytes) { return scalar_bytes == 4 ? 4 : 2; }

/// Few rows leave threads to spare, which then share a row's strips.
constexpr int log_lanes_for_strips(std::int64_t rows, int strips, int scalar_bytes) {
  constexpr std::int64_t spare_threads = 1 << 16;
  int log_lanes = 0;
  while (strips_in_flight(scalar_bytes) << log_lanes < strips && 1 << log_lanes < warp_size &&
         2 * rows << log_lanes <= spare_threads) {
    ++log_lanes;
  }
  return log_lanes;
}

struct StripShape {
  bool staged = false;  ///< x's strip sits in shared memory, and columns take 16 bits rather than 32.
  int strips = 1;
  int width = 0;
};

inline StripShape strip_shape(const MatrixStatistics& matrix, const DeviceFacts& device) {
  const std::int64_t cols = std::max<std::int64_t>(matrix.cols, 1);
  const auto cut = [&](bool staged, std::int64_t strips) {
    const std::int64_t width = round_up(ceil_div(cols, strips), warp_size);
    return StripShape{staged, static_cast<int>(ceil_div(cols, width)), static_cast<int>(width)};
  };
  // Each strip costs a row an offset and a partial sum, which its entries there must repay.
  const auto affordable = [&](int entries) {
    return matrix.nnz / (entries * std::max<std::int64_t>(matrix.rows, 1));
  };
  const std::int64_t stageable = std::min<std::int64_t>(
      1 << 15, device.shared_bytes_per_block / matrix.scalar_bytes / warp_size * warp_size);
  const std::int64_t staged_strips = ceil_div(cols, stageable);
  if (staged_strips <= std::max<std::int64_t>(affordable(8), 1)) return cut(true, staged_strips);
  // What every multiprocessor reads is held in both halves of L2, beside the entries streaming through.
  const std::int64_t cacheable = device.l2_bytes * 35 / 100 / matrix.scalar_bytes;
  return cut(false, std::min(ceil_div(cols, cacheable), std::max<std::int64_t>(affordable(6), 1)));
}

/// A thread block's chunks end where the next block's begin.
struct ChunkRun {
  int first_chunk;
  int first_strip;
};

/// Runs that take equally long, for at most `blocks` blocks of so many warps. One more marks the end.
/// `first_chunk` has an element for each strip, and one more.
inline std::vector<ChunkRun> deal_chunks(std::span<const int> first_chunk, int warps, int blocks) {
  // In chunks: to enter another strip, a block waits for its last warp and then for that strip's x.
  const int staging = 3 * warps / 2;
  const int chunks = first_chunk.back();
  std::int64_t work = chunks;
  for (std::size_t strip = 0; strip + 1 < first_chunk.size(); ++strip)
    work += first_chunk[strip] > 0 && first_chunk[strip + 1] > first_chunk[strip] ? staging : 0;
  const std::int64_t share = ceil_div(work, std::clamp<std::int64_t>(ceil_div(work, warps), 1, blocks));
  std::vector<ChunkRun> runs;
  std::int64_t left = 0;
  for (int chunk = 0, strip = 0; chunk < chunks;) {
    while (first_chunk[strip + 1] <= chunk) ++strip;
    if (left <= 0) {
      runs.push_back({chunk, strip});
      left = share;
    }
    const auto taken = static_cast<int>(std::min<std::int64_t>(left, first_chunk[strip + 1] - chunk));
    chunk += taken;
    left -= taken + staging;
  }
  runs.push_back({chunks, 0});
  return runs;
}

}  // namespace warpsolve::detail
