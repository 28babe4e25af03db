// One level's matrix while the hierarchy is built, which is always in double precision.
#pragma once

#include <cmath>
#include <utility>

#include "kernels/core/context.hpp"
#include "kernels/core/csr_block.hpp"
#include "kernels/core/random.hpp"
#include "kernels/core/row_loop.hpp"
#include "kernels/core/row_writer.hpp"

namespace warpsolve::detail::multigrid {

template <class Scalar>
WARPSOLVE_HD double magnitude(Scalar value) {
  if constexpr (is_complex<Scalar>) {
    return std::sqrt(squared_magnitude(value));
  } else {
    return std::fabs(value);
  }
}

/// The same for any range.
template <class Wide>
WARPSOLVE_HD double modulus(Wide value) {
  return imaginary_part(value) == 0 ? std::fabs(real_part(value))
                                    : std::hypot(real_part(value), imaginary_part(value));
}

/// Of a value that is not zero.
template <class Wide>
WARPSOLVE_HD Wide phase_of(Wide value) {
  return make_scalar<Wide>(real_part(value) / modulus(value), imaginary_part(value) / modulus(value));
}

template <class To, class From>
struct Convert {
  const From* from;
  To* to;
  WARPSOLVE_HD void operator()(std::int64_t k) const { to[k] = convert<To>(from[k]); }
};

/// A matrix with the loop over its rows.
template <class ContextType, class Scalar>
struct Rows {
  Rows(ContextType& context, SharedCsr<Scalar> matrix)
      : csr(std::move(matrix)), loop(context, {csr->offsets, csr->rows, csr->nnz}) {}
  Rows(SharedCsr<Scalar> matrix, RowLoop<ContextType> same_loop)
      : csr(std::move(matrix)), loop(std::move(same_loop)) {}

  SharedCsr<Scalar> csr;
  RowLoop<ContextType> loop;
};

template <class ContextType, class Wide>
struct Grid {
  Rows<ContextType, Wide> a;
  int node_size = 1;  ///< Consecutive unknowns that stay together.
  /// The vectors that smoothing hardly reduces, and that the next level must therefore hold; row by row.
  Buffer<Wide> near_null{};
  int near_null_count = 1;
  /// A scalar grid whose unknowns each have a sign, or phase, of their own. `near_null` then has only
  /// magnitudes.
  bool has_phases = false;
  /// Each of a node's unknowns has a near-null vector to itself, which its own kind's couplings annihilate.
  bool kinds_are_apart = false;

  [[nodiscard]] int size() const { return a.csr->rows; }
  [[nodiscard]] bool is_scalar() const { return node_size == 1 && near_null_count == 1; }
};

template <class ContextType, class Wide>
void keep_first_near_null(ContextType& context, Grid<ContextType, Wide>& grid, int most) {
  if (grid.near_null_count <= most) return;
  auto kept = context.allocator().template uninitialised<Wide>(std::int64_t{most} * grid.size());
  context.for_each(kept.size(), [most, all = grid.near_null_count, from = grid.near_null.data(),
                                 to = kept.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    to[k] = from[k / most * all + k % most];
  });
  grid.near_null = std::move(kept);
  grid.near_null_count = most;
}

/// A matrix with one entry, or none, in each row: 1 in the column that column_of(i) names, unless that is
/// negative.
template <class Scalar, class ContextType, class ColumnOf>
SharedCsr<Scalar> indicator(ContextType& context, int rows, int cols, ColumnOf column_of) {
  return csr_of<Scalar>(context, rows, cols, [=] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Scalar>& row) {
    if (const int column = column_of(i); column >= 0) row.add(column, make_scalar<Scalar>(1, 0));
  });
}

/// The matrix that picks so many of another's rows at random.
template <class Scalar, class ContextType>
SharedCsr<Scalar> sample_of_rows(ContextType& context, int count, int rows) {
  return indicator<Scalar>(context, count, rows, [rows] WARPSOLVE_IN_CONTEXT(int k) {
    return static_cast<int>(scramble(k + 1) % rows);
  });
}

/// The same pattern with other values.
template <class Scalar, class Other>
CsrPointers<Scalar> with_values(const CsrPointers<Other>& pattern, const Scalar* values) {
  return {pattern.rows, pattern.cols, pattern.nnz, pattern.offsets, pattern.columns, values};
}

}  // namespace warpsolve::detail::multigrid
