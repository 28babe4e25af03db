// The geometry of the strip layout. Columns are cut into strips whose part of x fits a cache. Each strip's
// entries lie in row order and are dealt out in equal chunks, a warp to each, whatever the rows' lengths.
#pragma once

#include <algorithm>
#include <cstdint>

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

}  // namespace warpsolve::detail
