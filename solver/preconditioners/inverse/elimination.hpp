// Block elimination. With the unknowns split into a first and a second class, and D standing for the first
// class's own block, A^-1 is D^-1 + P S^-1 R: where P = [-D^-1 A12; I], R = [-A21 D^-1, I], and S = A22 - A21
// D^-1 A12 is the Schur complement. That is exact if D is.
#pragma once

#include <optional>

#include "solver/preconditioners/block_jacobi.hpp"
#include "solver/preconditioners/inverse/common.hpp"

namespace warpsolve::detail::inverse {

struct Classes {
  const std::int64_t* seconds_before;
  int size;
  int second_count;

  [[nodiscard]] WARPSOLVE_HD bool is_second(int i) const { return seconds_before[i + 1] > seconds_before[i]; }
  [[nodiscard]] WARPSOLVE_HD int count(bool second) const {
    return second ? second_count : size - second_count;
  }
  /// Within its class.
  [[nodiscard]] WARPSOLVE_HD int place(int i) const {
    return static_cast<int>(is_second(i) ? seconds_before[i] : i - seconds_before[i]);
  }
  [[nodiscard]] WARPSOLVE_HD int member(bool second, int at) const {
    return search(0, size, [&](int i) {
      return (second ? seconds_before[i + 1] : i + 1 - seconds_before[i + 1]) > at;
    });
  }
};

struct Split {
  Buffer<std::int64_t> memory;
  Classes classes;
  /// Where the first class has dense blocks, whose rows have one pattern: the first row of each one's block.
  Buffer<int> block_starts{};
};

template <class ContextType, class IsSecond>
Split split_by(ContextType& context, int size, IsSecond is_second) {
  auto before = context.allocator().template uninitialised<std::int64_t>(size + 1);
  context.for_each(size, [=, to = before.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    to[i] = is_second(static_cast<int>(i)) ? 1 : 0;
  });
  const Classes classes{before.data(), size,
                        static_cast<int>(context.exclusive_sum(before.data(), size + 1))};
  return {std::move(before), classes};
}

enum class Columns : std::uint8_t { all, own_class, other_class };

/// One class's rows. Only the columns of their own class are numbered afresh.
template <class ContextType, class Wide>
SharedCsr<Wide> rows_of(ContextType& context, const CsrPointers<Wide>& a, Classes classes, bool second,
                        Columns wanted) {
  return csr_of<Wide>(
      context, classes.count(second), wanted == Columns::own_class ? classes.count(second) : a.cols,
      [=] WARPSOLVE_IN_CONTEXT(int at, RowWriter<Wide>& row) {
        const int i = classes.member(second, at);
        for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
          const int j = a.columns[k];
          if (wanted == Columns::all || (classes.is_second(j) == second) == (wanted == Columns::own_class))
            row.add(wanted == Columns::own_class ? classes.place(j) : j, a.values[k]);
        }
      });
}

/// D^-1, with empty rows for the second class. For a Hermitian matrix, each block's sign is dropped. Null if
/// a block is not definite.
template <class ContextType, class Wide>
SharedCsr<Wide> inverse_pivots(ContextType& context, const CsrPointers<Wide>& a, const Split& split,
                               bool hermitian) {
  // A point that one camera sees has a singular block.
  constexpr double shift = 1e-10;
  const int* const starts = split.block_starts.data();
  SharedCsr<Wide> pivots = csr_of<Wide>(
      context, a.rows, a.rows,
      [=, classes = split.classes] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Wide>& row) {
        if (classes.is_second(i)) return;
        if (starts == nullptr) row.add(i, a.at(i, i));
        for (int j = starts != nullptr ? starts[i] : a.rows; j < a.rows && starts[j] == starts[i]; ++j)
          row.add(j, a.at(i, j));
      });
  const std::int64_t failures = count_where(
      context, a.rows,
      [=, d = pivots->pointers(), values = pivots->own_values.data()] WARPSOLVE_IN_CONTEXT(int i) {
        const DenseBlock<Wide> block{values + d.offsets[i], d.offsets[i + 1] - d.offsets[i]};
        if (block.size == 1) block.at(0, 0) = inverse_of_entry(block.at(0, 0), hermitian, 0);
        if (block.size <= 1 || starts[i] != i) return false;
        for (int k = 0; k < block.size; ++k) block.at(k, k) = (1 + shift) * block.at(k, k);
        return !block.invert(true, 0, 0);
      });
  return failures == 0 ? pivots : nullptr;
}

template <class ContextType, class Wide>
SharedCsr<Wide> prolongator_of(ContextType& context, const CsrPointers<Wide>& a, Classes classes,
                               const CsrPointers<Wide>& pivots, bool hermitian) {
  return csr_of<Wide>(
      context, a.rows, classes.second_count, [=] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Wide>& row) {
        if (classes.is_second(i)) {
          row.add(classes.place(i), make_scalar<Wide>(1, 0));
          return;
        }
        const double sign = hermitian && real_part(a.at(i, i)) < 0 ? 1 : -1;
        for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
          if (!classes.is_second(a.columns[k])) continue;
          Wide sum{};
          for (int l = pivots.offsets[i]; l < pivots.offsets[i + 1]; ++l)
            sum += times(pivots.values[l], a.values[a.offsets[pivots.columns[l]] + k - a.offsets[i]]);
          row.add(classes.place(a.columns[k]), sign * sum);
        }
      });
}

template <class Wide>
struct Elimination {
  SharedCsr<Wide> pivots;
  SharedCsr<Wide> prolongator;
  SharedCsr<Wide> restrictor;
  SharedCsr<Wide> schur;
};

/// Empty if a block cannot be inverted, or the Schur complement would have too many entries.
template <class ContextType, class Wide>
std::optional<Elimination<Wide>> eliminate(ContextType& context, const CsrPointers<Wide>& a,
                                           const Split& split, bool hermitian, double most_entries) {
  Elimination<Wide> made{inverse_pivots(context, a, split, hermitian), {}, {}, {}};
  if (!made.pivots) return std::nullopt;
  made.prolongator = prolongator_of(context, a, split.classes, *made.pivots, hermitian);
  made.schur = product_of(context, rows_of(context, a, split.classes, true, Columns::all)->pointers(),
                          made.prolongator->pointers(),
                          static_cast<std::int64_t>(std::min<double>(most_entries, default_block_entries)));
  if (!made.schur) return std::nullopt;
  SharedCsr<Wide> left = made.prolongator;
  if (!hermitian) {
    const SharedCsr<Wide> adjoint = adjoint_of(a, context.allocator());
    left = prolongator_of(context, *adjoint, split.classes, *inverse_pivots(context, *adjoint, split, false),
                          false);
  }
  made.restrictor = adjoint_of(left->pointers(), context.allocator());
  return made;
}

}  // namespace warpsolve::detail::inverse
