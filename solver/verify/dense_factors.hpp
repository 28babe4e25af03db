// A dense factorisation of R A C, for scales R and C that leave the least-norm least-squares solution as it
// is: rows are scaled only where they prove independent, and columns likewise.
#pragma once

#include <Eigen/QR>

#include "solver/verify/reference_matrix.hpp"

namespace warpsolve::detail::verification {

struct DenseFactors {
  explicit DenseFactors(const Matrix& a);

  /// The least-norm least-squares solution for this right-hand side.
  [[nodiscard]] Vector solve(const Vector& b) const;

  double cut;  ///< Of the rank, relative to the largest pivot.
  RealVector rows;
  RealVector columns;
  bool is_scaled = false;
  bool rank_is_in_doubt = false;  ///< It was larger under a scaling that could not be used.
  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXcd> factors;
  double sigma = 0;  ///< The least singular value that is kept, from above.

 private:
  Eigen::Index factor(const Matrix& a);
};

}  // namespace warpsolve::detail::verification
