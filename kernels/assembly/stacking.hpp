// One scaled matrix above another.
#pragma once

#include <string>

#include "kernels/assembly/csr_checks.hpp"
#include "kernels/assembly/operations.hpp"

namespace warpsolve::detail::assembly {

template <class Machine>
void append_pattern(Machine& machine, const CsrArrays& csr, std::int64_t first_entry, std::int64_t* offsets,
                    std::int32_t* columns) {
  machine.for_each(csr.rows + 1, [=] WARPSOLVE_IN_CONTEXT(std::int64_t row) {
    offsets[row] = first_entry + index_at(csr.offsets, row) - csr.index_base;
  });
  machine.for_each(static_cast<std::int64_t>(csr.nnz), [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    columns[first_entry + k] = static_cast<std::int32_t>(index_at(csr.columns, k) - csr.index_base);
  });
}

template <class Machine, class T>
MatrixOn<Machine, T> stack_rows(Machine& machine, const std::vector<ScaledRows<T>>& blocks) {
  std::int64_t rows = 0;
  std::int64_t nnz = 0;
  for (const ScaledRows<T>& block : blocks) {
    rows += block.matrix.rows();
    nnz += block.matrix.nnz();
    require_room(machine, nnz, "entries", csr_bytes<T>(rows, nnz));
  }
  auto offsets = machine.template array<std::int64_t>(rows + 1);
  auto columns = machine.template array<std::int32_t>(nnz);
  auto values = machine.template array<T>(nnz);

  std::int64_t first_row = 0;
  std::int64_t first_entry = 0;
  for (std::size_t place = 0; place < blocks.size(); ++place) {
    const CsrView<T>& block = blocks[place].matrix;
    const std::string owner = "block " + std::to_string(place) + ": ";
    check_pattern(machine, block.arrays(), owner);
    append_pattern(machine, block.arrays(), first_entry, offsets.data() + first_row, columns.data());
    const Loose<T>* from = loose(static_cast<const T*>(block.arrays().values));
    const std::int64_t bad = machine.first_where(
        block.nnz(), [from, scale = static_cast<RealOf<T>>(blocks[place].scale),
                      to = loose(values.data()) + first_entry] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
          const Loose<T> scaled = scale * from[k];
          to[k] = scaled;
          return !is_finite(scaled);
        });
    if (bad < block.nnz()) {
      if (!is_finite(machine.read(from + bad))) refuse_value(owner, "values", bad);
      refuse_scaled_value(owner, bad, blocks[place].scale, scalar_type_of<T>);
    }
    first_row += block.rows();
    first_entry += block.nnz();
  }
  return machine.matrix(rows, blocks[0].matrix.cols(), std::move(offsets), std::move(columns),
                        std::move(values));
}

}  // namespace warpsolve::detail::assembly
