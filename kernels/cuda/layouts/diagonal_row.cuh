// One thread's row of the diagonal layout. A warp's rows are consecutive, and may run past the last.
#pragma once

#include "kernels/cuda/layouts/diagonal_storage.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

template <class T, int Capacity>
class DiagonalRow {
 public:
  /// Only starts the loads.
  __device__ DiagonalRow(const Diagonals<T>& matrix, const RowOperation<T>& operation, int row) : row_(row) {
    if (row >= matrix.rows) return;
    const T* value = matrix.values + row;
#pragma unroll
    for (int d = 0; d < Capacity; ++d, value += matrix.pitch) {
      if (d < matrix.count) values_[d] = load_streaming(value);
    }
    if (operation.y != nullptr) y_ = load_streaming(operation.y + row);
#pragma unroll
    for (int d = 0; d < Capacity; ++d) {
      if (const unsigned j = matrix.column(d, row); d < matrix.count && matrix.has_column(j)) x_[d] = operation.x[j];
    }
  }

  [[nodiscard]] __device__ T t(const SweepScalars<T>& scalars) const {
    T sum{};
#pragma unroll
    for (int d = 0; d < Capacity; ++d) sum = multiply_add(values_[d], x_[d], sum);
    return combine(scalars, sum, y_);
  }

  /// By the whole warp. Adds the row's terms of g, where place(d) is the address for its column on diagonal d.
  template <class Place>
  __device__ void scatter(const Diagonals<T>& matrix, T t, Place place) const {
    // Along adjacent diagonals, a lane's term for one column is its left neighbour's for the next diagonal.
    T carried{};
#pragma unroll
    for (int d = 0; d < Capacity; ++d) {
      if (d >= matrix.count) break;
      const T term = multiply_add(conjugate(values_[d]), t, carried);
      carried = T{};
      const bool joins_next = d + 1 < Capacity && d + 1 < matrix.count && matrix.offsets[d + 1] == matrix.offsets[d] + 1;
      if (joins_next) {
        const T from_right = shuffle(term, lane_index() + 1);
        if (lane_index() + 1 < warp_size) carried = from_right;
      }
      if ((!joins_next || lane_index() == 0) && matrix.has_column(matrix.column(d, row_))) atomic_add(place(d), term);
    }
  }

 private:
  int row_;
  T values_[Capacity]{};
  T x_[Capacity]{};
  T y_{};
};

}  // namespace warpsolve::detail::cuda
