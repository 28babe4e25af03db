// The geometry of the slab layout, for scattered columns. A slab is an equal share of the CSR's entries,
// sorted by column so that a warp's gathers share cache lines. Its rows' sums sit in shared memory, in slots.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"

#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

/// An entry's code is its slot in the slab; a flag, if another thread adds to that slot in the same step; and
/// in the upper half, its column less the least in its chunk.
inline constexpr unsigned slot_is_contested = 0x8000;
inline constexpr int widest_slab_chunk = 1 << 16;

/// A block takes a batch at a time, in a few steps of an entry a thread. A warp's part of a batch is a chunk.
inline constexpr int slab_threads = 1024;
WARPSOLVE_HD constexpr int slab_steps_for(int scalar_bytes) { return scalar_bytes == 16 ? 2 : 4; }

/// Leaves some memory to L1, which holds the gathers in flight.
inline int most_slab_slots(int scalar_bytes, const DeviceFacts& device) {
  return static_cast<int>(
      std::min<std::int64_t>(device.shared_bytes_per_block * 7 / 10 / scalar_bytes, slot_is_contested));
}

struct SlabShape {
  int slabs = 0;
  int entries = 0;  ///< In each slab but the last; a whole number of batches.

  /// The part of a row within one slab deals its entries round this many slots, so that threads seldom meet.
  static WARPSOLVE_HD int slots_of_part(int length) {
    return length > slab_threads * 64 ? slab_threads : (length + 63) / 64;
  }

  /// Of the row that has entries [begin, end).
  [[nodiscard]] WARPSOLVE_HD int slots_of_row(int begin, int end) const {
    const int boundaries = end / entries - begin / entries;
    if (boundaries == 0) return slots_of_part(end - begin);
    return slots_of_part(entries - begin % entries) + (boundaries - 1) * slots_of_part(entries) +
           slots_of_part(end % entries);
  }

  /// Which of that row's slots takes entry k.
  [[nodiscard]] WARPSOLVE_HD int slot_in_row(int begin, int end, int k) const {
    const int slab_begin = k - k % entries;
    const int part_begin = begin > slab_begin ? begin : slab_begin;
    const int part_end = end - slab_begin < entries ? end : slab_begin + entries;
    return slots_of_row(begin, part_begin) + (k - part_begin) % slots_of_part(part_end - part_begin);
  }
};

/// About `waves` slabs for each multiprocessor. The matrix must have entries.
inline SlabShape slab_shape(std::int64_t nnz, int scalar_bytes, int waves, const DeviceFacts& device) {
  const std::int64_t entries = round_up(ceil_div(nnz, std::int64_t{waves} * device.multiprocessors),
                                        slab_threads * slab_steps_for(scalar_bytes));
  return {static_cast<int>(ceil_div(nnz, entries)), static_cast<int>(entries)};
}

}  // namespace warpsolve::detail
