// One block's share of a small sparse matrix: some rows of A and some of its adjoint, in shared memory, their entries
// dealt evenly to the workers. Each element of x and t is posted once and read wherever an entry needs it, so a
// block waits only for its neighbours. kernel.cuh says when each member is called.
#pragma once

#include "kernels/cuda/mail.cuh"
#include "kernels/cuda/resident/chips.hpp"

namespace warpsolve::detail::cuda {

template <class T>
class ResidentRows {
 public:
  /// `values` and `columns` are this side's arrays in shared memory.
  __device__ ResidentRows(const typename RowsChip<T>::Side& side, T* values, int* columns)
      : side_(side), values_(values), columns_(columns) {
    const int first_row = side.bounds[block_index()];
    const int rows = side.bounds[block_index() + 1] - first_row;
    const int first_entry = side.csr.offsets[first_row];
    const int entries = side.csr.offsets[first_row + rows] - first_entry;
    entries_ = entries;
    for (int k = thread_index(); k < entries; k += resident_threads) {
      columns[k] = side.csr.columns[first_entry + k];
      values[k] = side.csr.values[first_entry + k];
    }
    // A shuffle takes as long as several loads from shared memory, so lanes keep some eight entries each.
    while (lanes_ < warp_size && 2 * lanes_ * rows <= resident_threads && 8 * lanes_ * rows < entries) lanes_ *= 2;
    if (const int slot = thread_index() / lanes_; slot < rows) {
      begin_ = side.csr.offsets[first_row + slot] - first_entry + thread_index() % lanes_;
      end_ = side.csr.offsets[first_row + slot + 1] - first_entry;
      if (thread_index() % lanes_ == 0) row_ = first_row + slot;
    }
  }

  /// The row whose sum this thread uses, or -1.
  [[nodiscard]] __device__ int row() const { return row_; }
  [[nodiscard]] __device__ Letter<T>* mail(unsigned tag) const { return side_.mail + tag % mail_slots * side_.csr.cols; }

  __device__ void await_products(unsigned tag) const {
    const Letter<T>* const vector = mail(tag);
    constexpr int in_flight = sizeof(T) == 16 ? 4 : 8;
    for (int first = thread_index(); first < entries_; first += in_flight * resident_workers) {
      const auto entry = [&](int k) { return first + k * resident_workers; };
      receive<in_flight, T>(
          ceil_div(entries_ - first, resident_workers), tag, [&](int k) { return vector + columns_[entry(k)]; },
          [&](int k, T element) { dynamic_shared<T>()[entry(k)] = multiply_add(values_[entry(k)], element, T{}); });
    }
  }

  [[nodiscard]] __device__ T row_sum() const {
    constexpr int in_flight = 8;
    T sum{};
    for (int first = begin_; first < end_; first += in_flight * lanes_) {
#pragma unroll
      for (int k = 0; k < in_flight; ++k) sum += first + k * lanes_ < end_ ? dynamic_shared<T>()[first + k * lanes_] : T{};
    }
    return lanes_sum(sum, lanes_);
  }

 private:
  const typename RowsChip<T>::Side& side_;
  const T* values_;
  const int* columns_;
  int entries_ = 0;
  int lanes_ = 1;
  int begin_ = 0;
  int end_ = 0;
  int row_ = -1;
};

template <class T>
class RowsBlock {
 public:
  static constexpr int reports_per_lane = 2;

  __device__ RowsBlock(const RowsChip<T>& chip, const T* y)
      : a_(chip.a, scalars(chip, 1), indices(chip)), adjoint_(chip.adjoint, scalars(chip, 2), indices(chip) + chip.entries), y_(y != nullptr && a_.row() >= 0 ? y[a_.row()] : T{}) {}

  [[nodiscard]] __device__ int reporters() const { return grid_blocks(); }
  [[nodiscard]] __device__ int report_index() const { return block_index(); }
  [[nodiscard]] __device__ bool owns_columns() const { return true; }
  [[nodiscard]] __device__ int column() const { return adjoint_.row(); }

  __device__ void offer(T x, unsigned tag) const {
    if (column() >= 0) post(a_.mail(tag) + column(), x, tag);
  }

  __device__ void start_rows(unsigned /*tag*/) const {}
  __device__ void await_rows(unsigned tag) const { a_.await_products(tag); }
  [[nodiscard]] __device__ double finish_rows(const SweepScalars<T>& scalars, unsigned tag) const {
    const T t = combine(scalars, a_.row_sum(), y_);
    if (a_.row() < 0) return 0;
    post(adjoint_.mail(tag) + a_.row(), t, tag);
    return squared_magnitude(t);
  }

  __device__ void start_columns(unsigned /*tag*/) const {}
  __device__ void await_columns(unsigned tag) const { adjoint_.await_products(tag); }
  [[nodiscard]] __device__ T gradient() const { return adjoint_.row_sum(); }

 private:
  /// Shared memory holds the products, both sides' values, and both sides' columns.
  static __device__ T* scalars(const RowsChip<T>& chip, int array) { return dynamic_shared<T>() + array * chip.entries; }
  static __device__ int* indices(const RowsChip<T>& chip) { return reinterpret_cast<int*>(scalars(chip, 3)); }

  ResidentRows<T> a_;
  ResidentRows<T> adjoint_;
  T y_;
};

}  // namespace warpsolve::detail::cuda
