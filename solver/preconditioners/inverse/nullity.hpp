// What the entries show of the null space, with no solve. A graph's Laplacian has a null vector for each of
// its floating sets, and those may be far too many to find one by one.
#pragma once

#include "solver/preconditioners/inverse/blockwise.hpp"
#include "solver/preconditioners/inverse/inverse.hpp"
#include "solver/survey/dominance.hpp"

namespace warpsolve::detail::inverse {

/// A column of ones on each set.
template <class Wide, class ContextType>
SharedCsr<Wide> constants_on(ContextType& context, const FloatingSets& sets) {
  return csr_of<Wide>(context, static_cast<int>(sets.roots.size()), sets.count,
                      [root = sets.roots.data(), number = sets.numbers.data()] WARPSOLVE_IN_CONTEXT(
                          int i, RowWriter<Wide>& row) {
                        if (root[i] >= 0) row.add(static_cast<int>(number[root[i]]), make_scalar<Wide>(1, 0));
                      });
}

/// On the columns of `vectors`. Null if two of them share a row.
template <class ContextType, class Wide>
std::shared_ptr<Operator> projection_on(ContextType& context, SharedCsr<Wide> vectors) {
  const auto is_shared = [offsets = vectors->offsets] WARPSOLVE_IN_CONTEXT(int i) {
    return offsets[i + 1] - offsets[i] > 1;
  };
  if (count_where(context, vectors->rows, is_shared) > 0) return nullptr;
  const Rows<ContextType, Wide> adjoint(context, adjoint_of(vectors->pointers(), context.allocator()));
  const auto squares = context.allocator().template uninitialised<double>(vectors->cols);
  Wide* const values = adjoint.csr->own_values.data();
  adjoint.loop.template reduce<double>(
      [=] WARPSOLVE_IN_CONTEXT(int, int k) { return squared_magnitude(values[k]); },
      [to = squares.data()] WARPSOLVE_IN_CONTEXT(int i, double sum) { to[i] = sum; });
  adjoint.loop.for_each_entry(
      [=, of = squares.data()] WARPSOLVE_IN_CONTEXT(int i, int k) { values[k] = (1 / of[i]) * values[k]; });
  return std::make_shared<Blockwise<ContextType, Wide>>(
      context, nullptr, Correction<Wide>{adjoint.csr, nullptr, std::move(vectors)}, 0);
}

/// Whether each column has a row to itself, as ridge regression and Levenberg-Marquardt stack them on, with
/// an entry that rounding does not hide.
template <class MatrixType, class T>
bool pins_each_column(MatrixType& matrix, const CsrPointers<T>& a) {
  auto& context = matrix.context();
  const auto is_single = [offsets = a.offsets] WARPSOLVE_IN_CONTEXT(int i) {
    return offsets[i + 1] - offsets[i] == 1;
  };
  if (count_where(context, a.rows, is_single) < a.cols) return false;
  const double scale = 1 / matrix.facts().largest_entry;
  const Buffer<double> squares = line_squares(context, matrix, {scale}).columns;
  const auto pinned = context.allocator().template zeroed<int>(a.cols);
  context.for_each(a.rows, [=, of = squares.data(), to = pinned.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    if (!is_single(static_cast<int>(i))) return;
    const int k = a.offsets[i];
    const double least = 1e3 * epsilon<T>;
    if (squared_magnitude(scale * convert<WideOf<T>>(a.values[k])) > least * least * of[a.columns[k]])
      RacingInt{to + a.columns[k]}.store(1);
  });
  return count_where(context, a.cols,
                     [of = pinned.data()] WARPSOLVE_IN_CONTEXT(int j) { return of[j] != 0; }) == a.cols;
}

template <class MatrixType>
Nullity find_nullity(MatrixType& matrix) {
  using T = MatrixType::Value;
  auto& context = matrix.context();
  const OperatorFacts& facts = matrix.facts();
  if (facts.nnz > default_block_entries || facts.rows < facts.cols) return {};
  const std::vector<CsrBlock<T>> blocks = matrix.entries();
  if (blocks.size() != 1) return {};
  const CsrPointers<T>& a = *blocks[0].csr;
  if (a.rows > a.cols) return pins_each_column(matrix, a) ? Nullity{0} : Nullity{};
  const std::optional<FloatingSets> sets = floating_sets(context, a, nullptr, epsilon<T>);
  if (!sets) return {};
  if (sets->count <= 1) return {sets->count};
  return {sets->count, narrowed<T>(context, projection_on(context, constants_on<WideOf<T>>(context, *sets))),
          sets->count};
}

}  // namespace warpsolve::detail::inverse
