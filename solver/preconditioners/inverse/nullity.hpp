// What the entries show of the null space, with no solve. A graph's Laplacian has a null vector for each of
// its floating sets, and those may be far too many to find one by one.
#pragma once

#include "solver/preconditioners/inverse/blockwise.hpp"
#include "solver/preconditioners/inverse/inverse.hpp"
#include "solver/preconditioners/inverse/saddle.hpp"
#include "solver/survey/dominance.hpp"

namespace warpsolve::detail::inverse {

/// A column of ones on each set. Given classes, the sets are of the second.
template <class Wide, class ContextType>
SharedCsr<Wide> constants_on(ContextType& context, const FloatingSets& sets, Classes classes = {}) {
  const bool is_split = classes.size > 0;
  return csr_of<Wide>(context, is_split ? classes.size : static_cast<int>(sets.roots.size()), sets.count,
                      [=, roots = sets.roots.data(), number = sets.numbers.data()] WARPSOLVE_IN_CONTEXT(
                          int i, RowWriter<Wide>& row) {
                        if (is_split && !classes.is_second(i)) return;
                        const int root = roots[is_split ? classes.place(i) : i];
                        if (root >= 0) row.add(static_cast<int>(number[root]), make_scalar<Wide>(1, 0));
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

/// How many have a sum over the floating unknowns that is more than that share of their size.
template <class ContextType, class T>
std::int64_t rows_that_feel_constant(ContextType& context, const CsrPointers<T>& a, const int* roots,
                                     double scale, double share) {
  return count_where(context, a.rows, [=] WARPSOLVE_IN_CONTEXT(int i) {
    WideOf<T> sum{};
    double size = 0;
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const auto value = scale * convert<WideOf<T>>(a.values[k]);
      if (roots[a.columns[k]] >= 0) sum += value;
      size += modulus(value);
    }
    return modulus(sum) > share * size;
  });
}

/// Whether the square block from that row on, as smoothing by a Laplacian stacks on, leaves nothing free but
/// a constant that the other rows feel.
template <class MatrixType, class T>
bool is_pinned_by_block(MatrixType& matrix, const CsrPointers<T>& a, int first) {
  auto& context = matrix.context();
  CsrPointers<T> block = a;
  block.rows = a.cols;
  block.offsets += first;
  const auto lacks_diagonal = [=] WARPSOLVE_IN_CONTEXT(int j) { return block.find(j, j) < 0; };
  if (count_where(context, a.cols, lacks_diagonal) > 0) return false;
  const std::optional<FloatingSets> sets = floating_sets(context, block, nullptr, epsilon<T>);
  if (!sets || sets->count > 1) return false;
  const double scale = 1 / matrix.facts().largest_entry;
  const Buffer<double> squares = line_squares(context, matrix, {scale}).columns;
  const auto is_faint = [=, of = squares.data()] WARPSOLVE_IN_CONTEXT(int j) {
    return !(squared_magnitude(scale * convert<WideOf<T>>(block.at(j, j))) > epsilon<T> * of[j]);
  };
  if (count_where(context, a.cols, is_faint) > 0) return false;
  if (sets->count == 0) return true;
  const auto rows_that_feel = [&](const CsrPointers<T>& part, double least) {
    return rows_that_feel_constant(context, part, sets->roots.data(), scale, least);
  };
  return rows_that_feel(block, 64 * epsilon<T>) == 0 && 100 * rows_that_feel(a, 0.01) > a.rows;
}

template <class T, class ContextType>
Nullity with_pieces(ContextType& context, SharedCsr<WideOf<T>> constants) {
  const int count = constants->cols;
  return {count, narrowed<T>(context, projection_on(context, std::move(constants))), count};
}

/// With K definite and C semidefinite, the null vectors of a Hermitian [K B^H; B -C] are those of
/// C + B D^-1 B^H for any definite D. For a flow on a staggered grid, that is a Laplacian.
template <class ContextType, class T>
Nullity nullity_of_saddle(ContextType& context, const SharedCsr<T>& given, double scale) {
  using Wide = WideOf<T>;
  const std::optional saddle = find_saddle(context, given, scale, true);
  if (!saddle) return {};
  const Classes classes = saddle->split.classes;
  const auto is_unfit = [classes, a = given->pointers()] WARPSOLVE_IN_CONTEXT(int i) {
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const int j = a.columns[k];
      if (j != i && classes.is_second(i) && classes.is_second(j)) return true;
      if (!is_zero(a.values[k] - conjugate(a.at(j, i)))) return true;
    }
    return false;
  };
  if (count_where(context, given->rows, is_unfit) > 0) return {};
  const SharedCsr<Wide> a = widened(context, given->pointers(), scale);
  const auto sets_of = [&](const SharedCsr<Wide>& part) {
    return floating_sets(context, part->pointers(), nullptr, epsilon<T>);
  };
  const std::optional of_k = sets_of(rows_of(context, *a, classes, false, Columns::own_class));
  if (!of_k || of_k->count > 0) return {};
  const std::optional done = eliminate(context, *a, saddle->split, true, 2.0 * a->nnz);
  const std::optional sets = done ? sets_of(done->schur) : std::nullopt;
  if (!sets) return {};
  if (sets->count == 0) return {0};
  return with_pieces<T>(context, constants_on<Wide>(context, *sets, classes));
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
  if (a.rows > a.cols) {
    const bool is_pinned = pins_each_column(matrix, a) || is_pinned_by_block(matrix, a, a.rows - a.cols) ||
                           is_pinned_by_block(matrix, a, 0);
    return is_pinned ? Nullity{0} : Nullity{};
  }
  const std::optional<FloatingSets> sets = floating_sets(context, a, nullptr, epsilon<T>);
  if (!sets) return nullity_of_saddle(context, blocks[0].csr, 1 / facts.largest_entry);
  if (sets->count <= 1) return {sets->count};
  return with_pieces<T>(context, constants_on<WideOf<T>>(context, *sets));
}

}  // namespace warpsolve::detail::inverse
