// The storage formats, each built from a canonical matrix. The planner has checked that it can hold it.
// `real` says that no value has an imaginary part.
#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/one_pass.hpp"
#include "kernels/cpu/values.hpp"

namespace warpsolve::detail::cpu {

template <class T>
using Canonical = CsrMatrix<PublicOf<T>>;

template <class T>
T value_at(const Canonical<T>& matrix, std::int64_t k) {
  return make_scalar<T>(std::real(matrix.values[k]), std::imag(matrix.values[k]));
}

template <class T>
std::unique_ptr<RowBlocks<T>> make_dense(const Canonical<T>& matrix, bool real, Simd simd, ThreadPool& pool);

/// `offsets` lists column - row for each diagonal that has an entry, rising.
template <class T>
std::unique_ptr<RowBlocks<T>> make_diagonals(const Canonical<T>& matrix, bool real,
                                             const std::vector<std::int64_t>& offsets, Simd simd,
                                             ThreadPool& pool);

/// One index to each run of `width` neighbouring columns: 1 or 2.
template <class T>
std::unique_ptr<RowBlocks<T>> make_runs(const Canonical<T>& matrix, bool real, int width, bool short_indices,
                                        Simd simd, ThreadPool& pool);

template <class T>
std::unique_ptr<Layout<T>> make_tiles(const Canonical<T>& matrix, bool real, int tasks, Simd simd,
                                      ThreadPool& pool);

}  // namespace warpsolve::detail::cpu
