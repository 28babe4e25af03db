// One warp's tile of the bitmap layout (see plan/bitmap_shape.hpp), expanded into registers.
#pragma once

#include "kernels/cuda/resident/chips.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

struct RecordRange {
  int first = 0;
  int end = 0;
};

/// A place beyond the matrix has no record.
template <class T>
__device__ RecordRange range_of(const BitmapArrays<T>& matrix, int down, int across) {
  const bool inside = down < matrix.tiles.down && across < matrix.tiles.across;
  const int* const start = matrix.starts + (inside ? std::int64_t{down} * matrix.tiles.across + across + 1 : 0);
  return {load_constant(start), load_constant(start + (inside ? 1 : 0))};
}

template <class T>
struct Tile {
  static constexpr int rows = tile_rows_for(sizeof(T));
  static constexpr int cell_count = rows * lane_columns;
  T cells[cell_count];

  /// `zero` is in the same kind of memory as the record.
  __device__ void expand(const RecordUnit* record, const T* zero) {
    const unsigned mask = reinterpret_cast<const unsigned*>(record)[lane_index()];
    const auto* next = reinterpret_cast<const T*>(record + mask_units);
    if (__all_sync(all_lanes, mask == all_lanes >> (32 - cell_count)) != 0) {
#pragma unroll
      for (int bit = 0; bit < cell_count; ++bit) cells[bit] = next[bit * warp_size + lane_index()];
      return;
    }
    const unsigned lanes_before = (1U << lane_index()) - 1;
#pragma unroll
    for (int bit = 0; bit < cell_count; ++bit) {
      const bool present = has_any(mask, 1U << bit);
      const unsigned lanes = __ballot_sync(all_lanes, present);
      cells[bit] = *(present ? next + __popc(lanes & lanes_before) : zero);
      next += __popc(lanes);
    }
  }

  /// The row whose sum dot() leaves with this lane, and whether it is the first lane to have it.
  static __device__ int summed_row() { return lane_index() / (warp_size / rows); }
  static __device__ bool leads_row() { return lane_index() % (warp_size / rows) == 0; }

  /// At each level a lane keeps half of its rows and trades away the rest, so all rows together take about as
  /// many shuffles as there are rows. `from` is a tile's cells, or anything indexed like them.
  template <class Cells>
  static __device__ T dot(const Cells& from, const T (&x)[lane_columns]) {
    T sums[rows]{};
#pragma unroll
    for (int bit = 0; bit < cell_count; ++bit) {
      sums[bit / lane_columns] = multiply_add(from[bit], x[bit % lane_columns], sums[bit / lane_columns]);
    }
#pragma unroll
    for (int mask = warp_size / 2; mask > 0; mask /= 2) {
      const int half = mask * rows / warp_size;
      const bool upper = (lane_index() & mask) != 0;
      if (half == 0) sums[0] += shuffle_xor(sums[0], mask);
#pragma unroll
      for (int row = 0; row < rows / 2; ++row) {
        if (row >= half) continue;
        const T low = sums[row];
        const T high = sums[row + half];
        sums[row] = (upper ? high : low) + shuffle_xor(upper ? low : high, mask);
      }
    }
    return sums[0];
  }

  template <class Cells, class Factor>
  static __device__ void add_to(const Cells& from, T (&g)[lane_columns], Factor t_of_row) {
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      const T factor = t_of_row(row);
#pragma unroll
      for (int k = 0; k < lane_columns; ++k) g[k] = multiply_add(conjugate(from[row * lane_columns + k]), factor, g[k]);
    }
  }
};

}  // namespace warpsolve::detail::cuda
