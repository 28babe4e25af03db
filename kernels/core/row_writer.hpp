// Making a matrix in a context from a function that writes one row.
#pragma once

#include <utility>

#include "kernels/core/context.hpp"
#include "kernels/core/csr_block.hpp"

namespace warpsolve::detail {

/// Takes a row's entries in the order of their columns.
template <class Scalar>
struct RowWriter {
  int* columns = nullptr;  ///< Null while they are only counted.
  Scalar* values = nullptr;
  std::int64_t next = 0;

  WARPSOLVE_HD void add(int column, Scalar value) {
    if (columns != nullptr) {
      columns[next] = column;
      values[next] = value;
    }
    ++next;
  }
};

/// Calls write_row(i, writer) twice for each row.
template <class Scalar, class ContextType, class WriteRow>
SharedCsr<Scalar> csr_of(ContextType& context, int rows, int cols, WriteRow write_row) {
  Allocator& memory = context.allocator();
  const auto starts = memory.uninitialised<std::int64_t>(rows + 1);
  context.for_each(rows, [=, to = starts.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    RowWriter<Scalar> counter;
    write_row(static_cast<int>(i), counter);
    to[i] = counter.next;
  });
  const std::int64_t entries = context.exclusive_sum(starts.data(), starts.size());
  auto offsets = memory.uninitialised<int>(rows + 1);
  auto columns = memory.uninitialised<int>(entries);
  auto values = memory.uninitialised<Scalar>(entries);
  context.for_each(rows + 1, [=, start = starts.data(), offset = offsets.data(), column = columns.data(),
                              value = values.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    offset[i] = static_cast<int>(start[i]);
    RowWriter<Scalar> writer{column, value, start[i]};
    if (i < rows) write_row(static_cast<int>(i), writer);
  });
  return owning_csr(rows, cols, std::move(offsets), std::move(columns), std::move(values));
}

}  // namespace warpsolve::detail
