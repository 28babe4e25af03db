// One row block as CSR on the device: what every layout is built from.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>
#include <warpsolve/csr.hpp>

#include "kernels/cuda/memory.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail::cuda {

/// Sorted, summed and zero-based, with fewer than 2^31 entries.
template <class T>
struct CsrPointers {
  int rows = 0;
  int cols = 0;
  int nnz = 0;
  const int* offsets = nullptr;
  const int* columns = nullptr;
  const T* values = nullptr;
};

template <class T>
struct DeviceCsr : CsrPointers<T> {
  /// Each is empty while its pointer borrows the caller's array.
  Buffer<int> own_offsets{};
  Buffer<int> own_columns{};
  Buffer<T> own_values{};

  [[nodiscard]] const CsrPointers<T>& pointers() const { return *this; }

  /// Copies what is borrowed, for a layout that keeps the CSR.
  void own_arrays(Allocator& memory) {
    const auto own = [&](auto& buffer, auto& pointer, std::int64_t count) {
      if (buffer.data() == nullptr) buffer = memory.copy_of(pointer, count);
      pointer = buffer.data();
    };
    own(own_offsets, this->offsets, this->rows + 1);
    own(own_columns, this->columns, this->nnz);
    own(own_values, this->values, this->nnz);
  }
};

template <class T>
using SharedCsr = std::shared_ptr<DeviceCsr<T>>;

template <class T>
SharedCsr<T> owning_csr(int rows, int cols, Buffer<int> offsets, Buffer<int> columns, Buffer<T> values) {
  const CsrPointers<T> pointers{rows,           cols,           static_cast<int>(values.size()),
                                offsets.data(), columns.data(), values.data()};
  return std::make_shared<DeviceCsr<T>>(
      DeviceCsr<T>{pointers, std::move(offsets), std::move(columns), std::move(values)});
}

/// Entries in any order, with no place repeated.
template <class T>
struct Triplets {
  Buffer<int> rows;
  Buffer<int> columns;
  Buffer<T> values;
};

template <class T>
SharedCsr<T> sort_triplets(int rows, int cols, Triplets<T> triplets, Allocator& memory);

struct RowRange {
  std::int64_t first_row = 0;
  std::int64_t last_row = 0;
  std::int64_t first_entry = 0;
  std::int64_t last_entry = 0;
};

/// Brings some rows of the caller's arrays to the device, with 32-bit indices. Nothing is checked yet.
template <class T>
SharedCsr<T> load_rows(const CsrArrays& arrays, const RowRange& range, Allocator& memory);

struct Inspection {
  MatrixStatistics statistics{};
  double largest_entry = 0;
  std::vector<int> diagonals{};  ///< Column minus row, ascending; empty if there are too many.
};

/// Empty unless the indices are in range and ascending, and the values finite. Safe on any contents.
template <class T>
std::optional<Inspection> inspect(const CsrPointers<T>& csr, Allocator& memory);

/// The conjugate transpose.
template <class T>
SharedCsr<T> adjoint_of(const CsrPointers<T>& csr, Allocator& memory);

void find_row_of_each_entry(const int* offsets, int rows, int nnz, int* row_of, cudaStream_t stream);

/// Replaces each element by the sum of those before it, and returns the last.
int exclusive_sum(Buffer<int>& counts, Allocator& memory);

/// Sorts keys that are at most `largest`, stably, and returns where each came from.
Buffer<int> sorting_order(Buffer<int>& keys, int largest, Allocator& memory);

/// A stable sort by the low `key_bits` bits.
void sort_pairs(Buffer<int>& keys, Buffer<int>& values, int key_bits, Allocator& memory);

}  // namespace warpsolve::detail::cuda
