// Keeping the entries that reach a threshold.
#pragma once

#include "kernels/assembly/csr_checks.hpp"
#include "kernels/assembly/operations.hpp"
#include "kernels/assembly/threshold.hpp"

namespace warpsolve::detail::assembly {

template <class Machine, class T>
MatrixOn<Machine, T> from_dense(Machine& machine, const DenseArray<T>& dense, double threshold) {
  const Threshold<T> test(threshold);
  auto matrix = machine.keep_large(dense, test);
  // A pass of its own, so that a refusal leaves the caller's arrays as they were.
  if (dense.to_zero != nullptr || dense.mask.data != nullptr) {
    machine.for_each(dense.rows * dense.cols,
                     [test, from = loose(dense.values.data), to_zero = loose(dense.to_zero),
                      mask = dense.mask.data] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
                       const Loose<T> value = from[k];
                       const bool kept = test.keeps(value);
                       if (to_zero != nullptr) to_zero[k] = kept ? Loose<T>{} : value;
                       if (mask != nullptr) mask[k] = kept ? 0 : 1;
                     });
    machine.wait();
  }
  return matrix;
}

template <class Machine, class T>
MatrixOn<Machine, T> drop_below(Machine& machine, const CsrView<T>& matrix, double threshold) {
  const CsrArrays csr = matrix.arrays();
  const Loose<T>* from = loose(static_cast<const T*>(csr.values));
  check_pattern(machine, csr, "");
  check_sorted(machine, csr);
  check_finite(machine, from, matrix.nnz(), "", "values");
  const auto places =
      machine.select(matrix.nnz(), [from, test = Threshold<T>(threshold)] WARPSOLVE_IN_CONTEXT(
                                       std::int64_t k) { return test.keeps(from[k]); });
  const std::int64_t* place = places.data();
  const std::int64_t nnz = std::ssize(places) - 1;
  require_room(machine, nnz, "entries", csr_bytes<T>(csr.rows, nnz) + 8.0 * static_cast<double>(nnz));
  auto offsets = machine.template array<std::int64_t>(csr.rows + 1);
  auto columns = machine.template array<std::int32_t>(nnz);
  auto values = machine.template array<T>(nnz);
  machine.for_each(csr.rows + 1,
                   [csr, place, nnz, to = offsets.data()] WARPSOLVE_IN_CONTEXT(std::int64_t row) {
                     const std::int64_t start = index_at(csr.offsets, row) - csr.index_base;
                     to[row] = search(0, nnz, [&](std::int64_t k) { return place[k] >= start; });
                   });
  machine.for_each(nnz, [csr, place, from, column = columns.data(),
                         value = loose(values.data())] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    column[k] = static_cast<std::int32_t>(index_at(csr.columns, place[k]) - csr.index_base);
    value[k] = from[place[k]];
  });
  return machine.matrix(csr.rows, csr.cols, std::move(offsets), std::move(columns), std::move(values));
}

}  // namespace warpsolve::detail::assembly
