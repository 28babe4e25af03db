// One block's share of a small sparse matrix: some rows of A and some of its adjoint, in shared memory, their
// entries dealt evenly to the workers. Each element of x and t is posted once and read wherever an entry
// needs it, so a block waits only for its neighbours. kernel.cuh says when each member is called.
#pragma once

#include "kernels/cuda/exchange.cuh"
#include "kernels/cuda/resident/storage.hpp"

namespace warpsolve::detail::cuda {

template <class T>
class ResidentRows {
 public:
  /// `values` and `columns` are this side's arrays in shared memory.
  __device__ ResidentRows(const ResidentCsr<T>::Side& side, T* values, int* columns)
      : side_(side), values_(values), columns_(columns) {
    const int first_row = side.bounds[block_index()];
    const int rows = side.bounds[block_index() + 1] - first_row;
    const int first_entry = side.csr.offsets[first_row];
    const int entries = side.csr.offsets[first_row + rows] - first_entry;
    entries_ = thread_index() < resident_workers
                   ? (entries - thread_index() + resident_workers - 1) / resident_workers
                   : 0;
    for (int k = 0; k < entries_; ++k) {
      columns[entry(k)] = side.csr.columns[first_entry + entry(k)];
      values[entry(k)] = side.csr.values[first_entry + entry(k)];
    }
    first_batch_ = batch_from(0);
    // A shuffle takes as long as several loads from shared memory, so lanes keep some eight entries each.
    while (lanes_ < warp_size && 2 * lanes_ * rows <= resident_threads && 8 * lanes_ * rows < entries)
      lanes_ *= 2;
    if (const int slot = thread_index() / lanes_; slot < rows) {
      const int begin = side.csr.offsets[first_row + slot] - first_entry;
      const int length = side.csr.offsets[first_row + slot + 1] - first_entry - begin;
      const int share = ceil_div(length, lanes_) | 1;  // Odd, so that lanes start in different banks.
      first_product_ = begin + thread_index() % lanes_ * share;
      product_count_ = min(share, begin + length - first_product_);
      if (thread_index() % lanes_ == 0) row_ = first_row + slot;
    }
  }

  /// The row whose sum this thread uses, or -1.
  [[nodiscard]] __device__ int row() const { return row_; }
  [[nodiscard]] __device__ TaggedValue<T>* exchange(unsigned tag) const {
    return side_.exchange + tag % TaggedValue<T>::slots * side_.csr.cols;
  }

  /// By the whole block. Gives the sum of row().
  [[nodiscard]] __device__ T await_product(unsigned tag) const {
    if (any_lane(entries_ > 0)) multiply(first_batch_, 0, tag);
#pragma unroll 1
    for (int first = Batch::size; any_lane(first < entries_); first += Batch::size)
      multiply(batch_from(first), first, tag);
    __syncthreads();
    constexpr int in_flight = 8;
    T sum{};
    const T* products = products_ + first_product_;
#pragma unroll 1
    for (int left = product_count_; left > 0; left -= in_flight, products += in_flight) {
      T terms[in_flight]{};
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (k < left) terms[k] = products[k];
      }
      sum +=
          ((terms[0] + terms[1]) + (terms[2] + terms[3])) + ((terms[4] + terms[5]) + (terms[6] + terms[7]));
    }
    __syncwarp();
    return lanes_sum(sum, lanes_);
  }

 private:
  /// The entries that a thread waits for together.
  struct Batch {
    static constexpr int size = sizeof(T) == 16 ? 2 : 4;
    int columns[size]{};
    T values[size]{};
  };

  static __device__ int entry(int k) { return thread_index() + k * resident_workers; }

  [[nodiscard]] __device__ Batch batch_from(int first) const {
    Batch batch;
#pragma unroll
    for (int k = 0; k < Batch::size; ++k) {
      if (first + k >= entries_) continue;
      batch.columns[k] = columns_[entry(first + k)];
      batch.values[k] = values_[entry(first + k)];
    }
    return batch;
  }

  __device__ void multiply(const Batch& batch, int first, unsigned tag) const {
    const TaggedValue<T>* const vector = exchange(tag);
    T elements[Batch::size];
    receive(
        elements, tag, [&](int k) { return first + k < entries_; },
        [&](int k) { return vector + batch.columns[k]; });
#pragma unroll
    for (int k = 0; k < Batch::size; ++k) {
      if (first + k < entries_) products_[entry(first + k)] = multiply_add(batch.values[k], elements[k], T{});
    }
  }

  const ResidentCsr<T>::Side& side_;
  T* products_ = kept_dynamic_shared<T>();
  const T* values_;
  const int* columns_;
  Batch first_batch_;
  int entries_ = 0;  ///< That this thread multiplies.
  int lanes_ = 1;
  int first_product_ = 0;
  int product_count_ = 0;  ///< That this thread adds up.
  int row_ = -1;
};

template <class T>
class RowsBlock {
 public:
  static constexpr int reports_per_lane = 4;

  __device__ RowsBlock(const ResidentCsr<T>& resident, const RowOperation<T>& operation)
      : a_(rows_of_a(resident)),
        adjoint_(resident.adjoint, scalars(resident, 2), indices(resident) + resident.entries),
        y_(a_.row() >= 0 ? operation.y_at(a_.row()) : T{}) {}

  static __device__ ResidentRows<T> rows_of_a(const ResidentCsr<T>& resident) {
    return {resident.a, scalars(resident, 1), indices(resident)};
  }

  [[nodiscard]] __device__ int reporters() const { return grid_blocks(); }
  [[nodiscard]] __device__ int report_index() const { return block_index(); }
  [[nodiscard]] __device__ bool owns_columns() const { return true; }
  [[nodiscard]] __device__ int column() const { return adjoint_.row(); }

  __device__ void offer(T x, unsigned tag) const {
    if (column() >= 0) post(a_.exchange(tag) + column(), x, tag);
  }

  [[nodiscard]] __device__ T start_rows(unsigned /*tag*/) const { return {}; }
  [[nodiscard]] __device__ T await_rows(T /*own*/, unsigned tag) const { return a_.await_product(tag); }
  [[nodiscard]] __device__ double finish_row(const RowOperation<T>& operation, const SweepScalars<T>& scalars,
                                             T product, bool becomes_y, unsigned tag) {
    if (a_.row() < 0) return 0;
    const RealOf<T> weight = operation.w_at(a_.row());
    const T t = combine(scalars, product, y_);
    post(adjoint_.exchange(tag) + a_.row(), weight * t, tag);
    if (becomes_y) y_ = t;
    return weight * squared_magnitude(t);
  }

  __device__ void store_y(T* to) const {
    if (a_.row() >= 0) to[a_.row()] = y_;
  }

  [[nodiscard]] __device__ T start_columns(unsigned /*tag*/) const { return {}; }
  [[nodiscard]] __device__ T await_columns(T /*own*/, unsigned tag) const {
    return adjoint_.await_product(tag);
  }

 private:
  /// Shared memory holds the products, both sides' values, and both sides' columns.
  static __device__ T* scalars(const ResidentCsr<T>& resident, int array) {
    return dynamic_shared<T>() + array * resident.entries;
  }
  static __device__ int* indices(const ResidentCsr<T>& resident) {
    return reinterpret_cast<int*>(scalars(resident, 3));
  }

  ResidentRows<T> a_;
  ResidentRows<T> adjoint_;
  T y_;
};

}  // namespace warpsolve::detail::cuda
