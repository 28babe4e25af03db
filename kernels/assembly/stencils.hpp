// A stencil's rows as CSR: count each row's entries, sum the counts, and write the rows.
#pragma once

#include "kernels/assembly/operations.hpp"
#include "kernels/assembly/refusals.hpp"

namespace warpsolve::detail::assembly {

template <class Machine, class Rows>
ArrayOn<Machine, std::int64_t> stencil_offsets(Machine& machine, const Stencil<Rows>& stencil) {
  auto offsets = machine.template array<std::int64_t>(stencil.rows + 1);
  std::int64_t* counts = offsets.data();
  for (const Rows& rows : stencil.blocks) {
    machine.for_each(rows.grid.size(), [rows, counts] WARPSOLVE_IN_CONTEXT(std::int64_t row) {
      int count = 0;
      rows.row(row, [&](std::int64_t, double) { ++count; });
      counts[row] = count;
    });
    counts += rows.grid.size();
  }
  machine.exclusive_sum(offsets);
  return offsets;
}

template <class Machine, class T, class Rows>
MatrixOn<Machine, T> from_stencil(Machine& machine, const Stencil<Rows>& stencil) {
  require_room(machine, stencil.nnz, "entries", csr_bytes<T>(stencil.rows, stencil.nnz));
  auto offsets = stencil_offsets(machine, stencil);
  auto columns = machine.template array<std::int32_t>(stencil.nnz);
  auto values = machine.template array<T>(stencil.nnz);
  const std::int64_t* starts = offsets.data();
  for (const Rows& rows : stencil.blocks) {
    machine.for_each(rows.grid.size(), [rows, starts, column = columns.data(),
                                        value = loose(values.data())] WARPSOLVE_IN_CONTEXT(std::int64_t row) {
      std::int64_t k = starts[row];
      rows.row(row, [&](std::int64_t j, double weight) {
        column[k] = static_cast<std::int32_t>(j);
        value[k++] = make_scalar<Loose<T>>(static_cast<RealOf<T>>(weight), 0);
      });
    });
    starts += rows.grid.size();
  }
  return machine.matrix(stencil.rows, stencil.cols, std::move(offsets), std::move(columns),
                        std::move(values));
}

}  // namespace warpsolve::detail::assembly
