// How the warp-per-row kernels divide plain CSR.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

/// The loads that each lane has in flight.
inline constexpr int row_unroll = 4;

struct RowShape {
  int log_lanes = 0;
  /// A long row's whole chunks, aligned in the entry arrays, are summed beforehand by a warp each.
  int log_chunk = 0;

  /// The chunks of entries [begin, end) that are summed beforehand: none unless the row is long.
  struct Chunks {
    int first;
    int last;
  };
  [[nodiscard]] WARPSOLVE_HD Chunks chunks_of(int begin, int end) const {
    if (!is_long(end - begin)) return {0, 0};
    return {(begin + (1 << log_chunk) - 1) >> log_chunk, end >> log_chunk};
  }
  [[nodiscard]] WARPSOLVE_HD bool is_long(std::int64_t length) const { return length >= 4 << log_chunk; }
};

/// Lanes cover the mean row in one unrolled step, or are doubled once more where rows are too few to fill the
/// GPU.
inline RowShape row_shape(std::int64_t rows, std::int64_t nnz, const DeviceFacts& device) {
  const std::int64_t mean = ceil_div(nnz, std::max<std::int64_t>(rows, 1));
  int log_lanes = 0;
  while ((1 << log_lanes) < warp_size && (row_unroll * 3 / 2 << log_lanes) < mean) ++log_lanes;
  const bool underfilled = (rows << log_lanes) < 512L * device.multiprocessors;
  if (underfilled && (1 << log_lanes) < warp_size) ++log_lanes;
  return {log_lanes, std::max(7, log_lanes + 5)};
}

}  // namespace warpsolve::detail
