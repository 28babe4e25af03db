// One warp's tile of the bitmap layout (see plan/bitmap_shape.hpp), expanded into registers.
#pragma once

#include "kernels/cuda/resident/chips.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

template <class T>
struct Tile {
  static constexpr int rows = tile_rows_for(sizeof(T));
  static constexpr int cell_count = rows * lane_columns;
  T cells[cell_count];

  /// A tile's mask and first value, which can be fetched well before the values.
  struct Head {
    unsigned mask = 0;
    int first = 0;
  };

  /// A place beyond the matrix gives an empty tile.
  static __device__ Head head_at(const BitmapArrays<T>& matrix, int down, int across) {
    if (down >= matrix.tiles.down || across >= matrix.tiles.across) return {};
    const std::int64_t tile = std::int64_t{down} * matrix.tiles.across + across;
    return {__ldcs(matrix.masks + tile * warp_size + lane_index()), load_constant(matrix.first_value + tile)};
  }

  __device__ void load(const BitmapArrays<T>& matrix, Head head) {
    const unsigned lanes_before = (1U << lane_index()) - 1;
    auto next = static_cast<unsigned>(head.first);
#pragma unroll
    for (int bit = 0; bit < cell_count; ++bit) {
      const bool present = (head.mask >> bit & 1U) != 0;
      const unsigned lanes = __ballot_sync(all_lanes, present);
      cells[bit] = present ? load_streaming(matrix.values + (next + __popc(lanes & lanes_before))) : T{};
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

  /// Lane r holds row r's t.
  template <class Cells>
  static __device__ void add_to(const Cells& from, T (&g)[lane_columns], T t) {
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      const T factor = shuffle(t, row);
#pragma unroll
      for (int k = 0; k < lane_columns; ++k) g[k] = multiply_add(conjugate(from[row * lane_columns + k]), factor, g[k]);
    }
  }
};

}  // namespace warpsolve::detail::cuda
