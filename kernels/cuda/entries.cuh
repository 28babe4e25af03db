// Reading a layout's entries back into CSR, for the features that need them after set-up.
#pragma once

#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {

/// Takes entries in any order. It drops zeros, so that a layout need not tell its padding from the rest.
template <class T>
struct EntrySink {
  int* count;
  int* rows = nullptr;  ///< Null while only counting.
  int* columns = nullptr;
  T* values = nullptr;

  __device__ void add(int row, int column, T value) const {
    if (is_zero(value)) return;
    const int place = atomicAdd(count, 1);
    if (rows == nullptr) return;
    rows[place] = row;
    columns[place] = column;
    values[place] = value;
  }
};

template <class T, class Visit>
__global__ void __launch_bounds__(default_threads)
    collect_kernel(std::int64_t items, Visit visit, EntrySink<T> sink) {
  for (std::int64_t item = grid_thread(); item < items; item += grid_threads()) visit(item, sink);
}

/// The device lambda visit(item, sink) adds each item's entries. Items go to whole warps in order.
template <class T, class Visit>
SharedCsr<T> collect_entries(int rows, int cols, std::int64_t items, Allocator& memory, Visit visit) {
  const auto count = memory.zeroed<int>(2);
  const auto run = [&](const EntrySink<T>& sink) {
    const auto kernel = collect_kernel<T, Visit>;
    launch(kernel, striding(kernel, items), memory.stream(), items, visit, sink);
  };
  run({count.data()});
  const int nnz = memory.download(count.data(), 1)[0];
  Triplets<T> triplets{memory.uninitialised<int>(nnz), memory.uninitialised<int>(nnz),
                       memory.uninitialised<T>(nnz)};
  run({count.data() + 1, triplets.rows.data(), triplets.columns.data(), triplets.values.data()});
  return sort_triplets(rows, cols, std::move(triplets), memory);
}

}  // namespace warpsolve::detail::cuda
