// How a layout gives up its entries.
#pragma once

#include "kernels/cuda/entries.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {

/// Integer sums come out the same in any order. A line's terms are counted in units that leave its largest
/// just under 2^bits.
struct FixedPointSums {
  using Word = unsigned long long;

  double* largest;
  Word* sums;
  int bits;

  __device__ void raise(std::int64_t line, double term) const {
    // Positive doubles are in the order of their bits.
    if (term > largest[line])
      atomicMax(reinterpret_cast<Word*>(largest + line), static_cast<Word>(__double_as_longlong(term)));
  }
  __device__ void add(std::int64_t line, double term) const {
    atomicAdd(sums + line, __double2ull_rn(scalbn(term, exponent(line))));
  }
  [[nodiscard]] __device__ double total(std::int64_t line) const {
    return sums[line] > 0 ? scalbn(static_cast<double>(sums[line]), -exponent(line)) : 0;
  }

 private:
  [[nodiscard]] __device__ int exponent(std::int64_t line) const { return bits - 1 - ilogb(largest[line]); }
};

/// Takes entries in any order. It drops zeros, so that a layout need not tell its padding from the rest.
template <class T>
struct EntrySink {
  enum class Task : std::uint8_t { count, list, diagonal, largest_squares, sum_squares };

  Task task;
  int* next = nullptr;  ///< For each row: its count so far, or where its next entry goes.
  int* columns = nullptr;
  T* values = nullptr;
  std::int64_t first_row = 0;
  LineSquares squares{};
  FixedPointSums of_rows{};
  FixedPointSums of_columns{};
  Renumbering renumbering{};

  __device__ __noinline__ void add(int row, int column, T value) const {
    if (is_zero(value)) return;
    if (renumbering.rows != nullptr) {
      row = renumbering.rows[row];
      column = renumbering.columns[column];
    }
    row += renumbering.shift;
    if (task == Task::count || task == Task::list) return list(row, column, value);
    const std::int64_t i = first_row + row;
    if (task == Task::diagonal) {
      if (i == column) values[i] = value;
      return;
    }
    const double term = squares.term(i, column, value);
    if (task == Task::largest_squares) {
      of_rows.raise(i, term);
      of_columns.raise(column, term);
    } else if (term > 0) {
      of_rows.add(i, term);
      of_columns.add(column, term);
    }
  }

 private:
  __device__ void list(int row, int column, T value) const {
    const int place = atomicAdd(next + row, 1);
    if (task == Task::count) return;
    columns[place] = column;
    values[place] = value;
  }
};

template <class T, class Visit>
__global__ void __launch_bounds__(default_threads)
    walk_kernel(std::int64_t items, Visit visit, const __grid_constant__ EntrySink<T> sink) {
  for (std::int64_t item = grid_thread(); item < items; item += grid_threads()) visit(item, sink);
}

/// The device lambda visit(item, sink) adds each item's entries. Items go to whole warps in order.
template <class T, class Visit>
Entries<T> walk_entries(int rows, int cols, std::int64_t items, Visit visit) {
  const auto walk = [=](const EntrySink<T>& sink, cudaStream_t stream) {
    const auto kernel = walk_kernel<T, Visit>;
    launch(kernel, striding(kernel, items), stream, items, visit, sink);
  };
  return {.walk = walk, .rows = rows, .cols = cols};
}

}  // namespace warpsolve::detail::cuda
