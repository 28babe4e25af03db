// One warp's tile of the bitmap layout (see plan/bitmap_shape.hpp), expanded into registers.
#pragma once

#include "kernels/cuda/codebook.cuh"
#include "kernels/cuda/resident/storage.hpp"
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
  const int* const start =
      matrix.starts + (inside ? std::int64_t{down} * matrix.tiles.across + across + 1 : 0);
  return {load_constant(start), load_constant(start + (inside ? 1 : 0))};
}

template <class T>
struct Tile {
  static constexpr int rows = tile_rows_for(sizeof(T));
  static constexpr int cell_count = rows * lane_columns;
  T cells[cell_count];

  template <class Stored = T>
  __device__ void expand(const RecordUnit* record, const Codebook<T>& codebook = {}) {
    const auto& header = *reinterpret_cast<const TileHeader*>(record);
    const auto* const values = reinterpret_cast<const Stored*>(record + header_units);
    if (!any_lane(header.masks[lane_index() % cell_count] != all_lanes)) {
#pragma unroll
      for (int run = 0; run < cell_count; ++run)
        cells[run] = decode(values[run * warp_size + lane_index()], codebook);
      return;
    }
    const unsigned lane_bit = 1U << lane_index();
#pragma unroll
    for (int first = 0; first < cell_count; first += 4) {
      const auto masks = *reinterpret_cast<const uint4*>(header.masks + first);
      const auto starts = *reinterpret_cast<const uint2*>(header.first_value + first);
      const auto fetch = [&](int run, unsigned mask, unsigned start) {
        const Stored* const from = values + (start + __popc(mask & (lane_bit - 1)));
        cells[run] = decode(has_any(mask, lane_bit) ? *from : Stored{}, codebook);
      };
      fetch(first, masks.x, starts.x & 0xffffU);
      fetch(first + 1, masks.y, starts.x >> 16U);
      fetch(first + 2, masks.z, starts.y & 0xffffU);
      fetch(first + 3, masks.w, starts.y >> 16U);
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
      for (int k = 0; k < lane_columns; ++k)
        g[k] = multiply_add(conjugate(from[row * lane_columns + k]), factor, g[k]);
    }
  }
};

}  // namespace warpsolve::detail::cuda
