// Checking users' CSR arrays on the host, and bringing them to the form that kernels rely on.
#pragma once

#include <warpsolve/csr.hpp>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/thread_pool.hpp"

namespace warpsolve::detail {

WARPSOLVE_HD std::int64_t index_at(const IndexArray& array, std::int64_t k) {
  if (array.width == sizeof(std::int32_t)) return static_cast<const std::int32_t*>(array.data)[k];
  return static_cast<const std::int64_t*>(array.data)[k];
}

void check_dimensions(std::int64_t rows, std::int64_t cols, int index_base = 0);

/// Refuses sizes that disagree or exceed the limits. Reads no array, so it serves device arrays too.
void check_shape(const CsrArrays& arrays);

/// Zero-based copies of host offsets. Refuses ones that fall, or that don't span the entries.
std::vector<std::int64_t> checked_offsets(const CsrArrays& arrays);

/// Sorts each row by column and sums repeated entries as repeats.hpp says. Indices must be in range.
/// Refuses a sum that overflows, naming its place as counted from `index_base`.
template <Scalar T>
void sort_and_sum(CsrMatrix<T>& matrix, ThreadPool& pool, int index_base = 0);

/// A sorted, summed, zero-based copy of host arrays. Refuses a bad index or value, naming its place.
template <Scalar T>
CsrMatrix<T> canonical_copy(const CsrArrays& arrays, ThreadPool& pool);

/// Cuts rows into `parts` runs of about equal work, counting a row as one more entry. Returns parts + 1
/// bounds.
std::vector<std::int64_t> split_rows(const std::vector<std::int64_t>& offsets, int parts);

}  // namespace warpsolve::detail
