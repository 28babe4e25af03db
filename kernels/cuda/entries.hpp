// A layout's entries, for the features that need them after set-up. All results stay on the device, and have
// the same bits on every run.
#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/core/operator.hpp"
#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::detail::cuda {

template <class T>
struct EntrySink;

/// The CSR if the layout keeps one, and otherwise a walk, which queues a kernel that hands each entry to the
/// sink. It is valid while the layout is.
template <class T>
struct Entries {
  SharedCsr<T> csr{};
  std::function<void(const EntrySink<T>&, cudaStream_t)> walk{};
  int rows = 0;
  int cols = 0;
  std::int64_t first_row = 0;  ///< Of its row block.
};

/// Entry (i, j) moves to (rows[i] + shift, columns[j]). A null array moves nothing.
struct Renumbering {
  const int* rows = nullptr;
  const int* columns = nullptr;
  int shift = 0;
};

/// The entries of several parts, each renumbered, as those of one matrix. A part may be shifted, or
/// reordered, or reordered and then shifted.
template <class T>
Entries<T> joined(int rows, int cols, std::vector<std::pair<Entries<T>, Renumbering>> parts);

/// Perhaps without the explicit zeros. It waits.
template <class T>
SharedCsr<T> as_csr(const Entries<T>& entries, Allocator& memory);

/// These two are for a whole matrix, and copy no entries.
template <class T>
void sum_line_squares(std::span<const Entries<T>> blocks, const OperatorFacts& facts,
                      const LineSquares& wanted, Allocator& memory);
template <class T>
void copy_diagonal(std::span<const Entries<T>> blocks, const OperatorFacts& facts, T* diagonal,
                   Allocator& memory);

/// Adds to each row's sum those of |scale a_ij|.
template <class T>
void add_row_magnitudes(const CsrPointers<T>& csr, double scale, double* sums, Allocator& memory);

}  // namespace warpsolve::detail::cuda
