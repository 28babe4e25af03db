// Checking a caller's CSR arrays where they lie.
#pragma once

#include <string_view>

#include "kernels/assembly/machine.hpp"
#include "kernels/assembly/refusals.hpp"

namespace warpsolve::detail::assembly {

WARPSOLVE_HD bool in_range(std::int64_t index, std::int64_t extent, int base) {
  return index >= base && index < extent + base;
}

template <class Machine>
void check_pattern(Machine& machine, const CsrArrays& csr, std::string_view owner) {
  const auto nnz = static_cast<std::int64_t>(csr.nnz);
  const std::int64_t row = machine.first_where(csr.rows + 1, [=] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    const std::int64_t offset = index_at(csr.offsets, i);
    if (i == csr.rows && offset != nnz + csr.index_base) return true;
    return i == 0 ? offset != csr.index_base : offset < index_at(csr.offsets, i - 1);
  });
  if (row <= csr.rows) refuse_offset(owner, row, read_index(machine, csr.offsets, row), nnz, csr.index_base);
  const std::int64_t entry = machine.first_where(nnz, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    return !in_range(index_at(csr.columns, k), csr.cols, csr.index_base);
  });
  if (entry < nnz) {
    refuse_index(owner, "columns", entry, read_index(machine, csr.columns, entry), csr.cols, csr.index_base);
  }
}

/// After check_pattern().
template <class Machine>
void check_sorted(Machine& machine, const CsrArrays& csr) {
  const auto nnz = static_cast<std::int64_t>(csr.nnz);
  const std::int64_t entry = machine.first_where(nnz, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    if (k == 0 || index_at(csr.columns, k) > index_at(csr.columns, k - 1)) return false;
    const auto start_of = [&](std::int64_t row) { return index_at(csr.offsets, row) - csr.index_base; };
    return start_of(search(0, csr.rows, [&](std::int64_t row) { return start_of(row) >= k; })) != k;
  });
  if (entry < nnz) refuse_unsorted(entry);
}

template <class Machine, class U>
void check_finite(Machine& machine, const U* values, std::int64_t count, std::string_view owner,
                  std::string_view name) {
  const std::int64_t place =
      machine.first_where(count, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) { return !is_finite(values[k]); });
  if (place < count) refuse_value(owner, name, place);
}

}  // namespace warpsolve::detail::assembly
