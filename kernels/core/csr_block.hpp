// CSR in a context's memory: what layouts and preconditioners are built from, on the CPU and the GPU alike.
#pragma once

#include <cstdint>
#include <memory>

#include "kernels/core/allocator.hpp"
#include "kernels/core/search.hpp"

namespace warpsolve::detail {

/// Kernels index a block's entries with 32 bits, and cuSPARSE wants to stay well under that.
inline constexpr std::int64_t default_block_entries = std::int64_t{1} << 30;

/// Sorted, summed and zero-based, with fewer than 2^31 entries.
template <class T>
struct CsrPointers {
  int rows = 0;
  int cols = 0;
  int nnz = 0;
  const int* offsets = nullptr;
  const int* columns = nullptr;
  const T* values = nullptr;

  /// Where that entry is stored, or -1.
  [[nodiscard]] WARPSOLVE_HD int find(std::int64_t row, std::int64_t column) const {
    const int end = offsets[row + 1];
    const int k = search(offsets[row], end, [&](int at) { return columns[at] >= column; });
    return k < end && columns[k] == column ? k : -1;
  }
  [[nodiscard]] WARPSOLVE_HD T at(std::int64_t row, std::int64_t column) const {
    const int k = find(row, column);
    return k >= 0 ? values[k] : T{};
  }
};

template <class T>
struct Csr : CsrPointers<T> {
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
using SharedCsr = std::shared_ptr<Csr<T>>;

template <class T>
SharedCsr<T> owning_csr(int rows, int cols, Buffer<int> offsets, Buffer<int> columns, Buffer<T> values) {
  const CsrPointers<T> pointers{rows,           cols,           static_cast<int>(values.size()),
                                offsets.data(), columns.data(), values.data()};
  return std::make_shared<Csr<T>>(
      Csr<T>{pointers, std::move(offsets), std::move(columns), std::move(values)});
}

/// Some rows of a matrix.
template <class T>
struct CsrBlock {
  std::int64_t first_row;
  SharedCsr<T> csr;
};

}  // namespace warpsolve::detail
