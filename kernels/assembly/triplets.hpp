// What the CPU's and the GPU's ways from triplets to CSR share.
#pragma once

#include "kernels/assembly/csr_checks.hpp"

namespace warpsolve::detail::assembly {

/// Refuses the first bad triplet. Until then it calls use(k, row, column, value), with indices from 0.
template <class Machine, class T, class Use>
void read_triplets(Machine& machine, const TripletArrays<T>& given, const Use& use) {
  const auto count = static_cast<std::int64_t>(given.values.size);
  const int base = given.index_base;
  const Loose<T>* values = loose(given.values.data);
  const std::int64_t bad = machine.first_where(count, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    const std::int64_t row = index_at(given.row_indices, k);
    const std::int64_t column = index_at(given.column_indices, k);
    const Loose<T> value = values[k];
    if (!in_range(row, given.rows, base) || !in_range(column, given.cols, base) || !is_finite(value))
      return true;
    use(k, row - base, column - base, value);
    return false;
  });
  if (bad == count) return;
  const std::int64_t row = read_index(machine, given.row_indices, bad);
  const std::int64_t column = read_index(machine, given.column_indices, bad);
  if (!in_range(row, given.rows, base)) refuse_index("", "row_indices", bad, row, given.rows, base);
  if (!in_range(column, given.cols, base)) refuse_index("", "column_indices", bad, column, given.cols, base);
  refuse_value("", "values", bad);
}

}  // namespace warpsolve::detail::assembly
