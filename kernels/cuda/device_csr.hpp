// Making one row block of CSR on the device.
#pragma once

#include <cstdint>
#include <memory>
#include <warpsolve/csr.hpp>

#include "kernels/core/csr_block.hpp"
#include "kernels/cuda/sorting.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail::cuda {

/// CSR without its values.
struct Pattern {
  int rows;
  int cols;
  int nnz;
  const int* offsets;
  const int* columns;
};

template <class T>
Pattern pattern_of(const CsrPointers<T>& csr) {
  return {csr.rows, csr.cols, csr.nnz, csr.offsets, csr.columns};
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

/// Whether it equals its adjoint, exactly.
template <class T>
bool is_hermitian(const CsrPointers<T>& csr, Allocator& memory);

/// The places of a block's explicit zeros, which a layout cannot tell from its padding.
struct Zeros {
  Buffer<int> rows{};
  Buffer<int> columns{};
};

template <class T>
Zeros find_zeros(const CsrPointers<T>& csr, int count, Allocator& memory);

/// Puts them back into a block that lacks them.
template <class T>
SharedCsr<T> with_zeros(SharedCsr<T> csr, const Zeros& zeros, Allocator& memory);

/// The conjugate transpose.
template <class T>
SharedCsr<T> adjoint_of(const CsrPointers<T>& csr, Allocator& memory);

void find_row_of_each_entry(const int* offsets, int rows, int nnz, int* row_of, cudaStream_t stream);

/// Sorts keys that are at most `largest`, stably, and returns where each came from.
Buffer<int> sorting_order(Buffer<int>& keys, int largest, Allocator& memory);

}  // namespace warpsolve::detail::cuda
