// An order of rows and columns in which neighbours lie close together.
#pragma once

#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::detail::cuda {

struct Ordering {
  /// The given row, and the given column, that each new one is.
  Buffer<int> rows;
  Buffer<int> columns;
  /// Where each given one goes.
  Buffer<int> row_places{};
  Buffer<int> column_places{};
};

/// It may differ from run to run. If `symmetric`, the columns take the rows' order.
Ordering order_by_cells(const Pattern& pattern, bool symmetric, Allocator& memory);

/// Locality::sectors in that order, from a sample. The pattern must have entries.
double sectors_after(const Pattern& pattern, const Ordering& ordering, int scalar_bytes, Allocator& memory);

}  // namespace warpsolve::detail::cuda
