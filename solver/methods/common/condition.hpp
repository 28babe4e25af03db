// The extreme singular values of the bidiagonal matrix R that Krylov methods build a column at a time. They
// lie within the operator's, so their ratio estimates its condition number from below.
//
// The norm of R's inverse is estimated incrementally, by a 2 x 2 eigenproblem for each column: Meurant and
// Tichy, "Approximating the extreme Ritz values and upper bounds for the A-norm of the error in CG".
#pragma once

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

class ConditionEstimate {
 public:
  /// The squares of a new column's entries. With nothing above the diagonal, it begins a new matrix.
  WARPSOLVE_HD void add_column(double above_squared, double diagonal_squared) {
    const double inverse = 1 / diagonal_squared;
    const double column = (1 + above_squared * last_column_) * inverse;
    if (!is_finite(column)) return;
    if (above_squared == 0) estimate_ = 0;
    const double gap = estimate_ - column;
    const double spread = std::sqrt(gap * gap + 4 * above_squared * inverse * overlap_);
    const double gain = (spread - gap) / 2;
    estimate_ += gain;
    overlap_ = spread > 0 ? estimate_ * estimate_ * gain / spread : 0;
    last_column_ = column;
    inverse_squared_ = std::fmax(inverse_squared_, estimate_);
    largest_squared_ = std::fmax(largest_squared_, above_squared + diagonal_squared);
  }

  /// For a method whose matrix is not bidiagonal: what the squared norms of it and its inverse are at least.
  WARPSOLVE_HD void add_bounds(double squared, double inverse_squared) {
    if (is_finite(squared)) largest_squared_ = std::fmax(largest_squared_, squared);
    if (is_finite(inverse_squared)) inverse_squared_ = std::fmax(inverse_squared_, inverse_squared);
  }

  /// Both are zero until a column is added.
  [[nodiscard]] WARPSOLVE_HD double largest_squared() const { return largest_squared_; }
  [[nodiscard]] double inverse_squared() const { return inverse_squared_; }

 private:
  double largest_squared_ = 0;
  double inverse_squared_ = 0;
  // Squares, for the inverse of the present R: its image of the best unit vector so far, its last column, and
  // their inner product.
  double estimate_ = 0;
  double last_column_ = 0;
  double overlap_ = 0;
};

}  // namespace warpsolve::detail
