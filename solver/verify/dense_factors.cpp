#include "solver/verify/dense_factors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace warpsolve::detail::verification {
namespace {

/// Inverse power steps on the triangular factor, which has A's nonzero singular values. From above.
double smallest_singular_value(const Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXcd>& factors) {
  const Eigen::Index rank = factors.rank();
  const auto triangle = factors.matrixT().topLeftCorner(rank, rank).triangularView<Eigen::Upper>();
  Vector v = random_vector(rank);
  double inverse_squared = norm(v);
  for (int step = 0; step < 20; ++step) {
    v /= inverse_squared;
    triangle.adjoint().solveInPlace(v);
    triangle.solveInPlace(v);
    inverse_squared = norm(v);
  }
  return 1 / std::sqrt(inverse_squared);
}

/// Divides each factor of one side by its line's norm. Returns how uneven the lines were.
double normalise(const Matrix& a, RealVector& rows, RealVector& columns, bool of_rows) {
  RealVector& factors = of_rows ? rows : columns;
  RealVector squares = RealVector::Zero(factors.size());
  for (Eigen::Index i = 0; i < a.rows(); ++i) {
    for (Matrix::InnerIterator entry(a, i); entry; ++entry)
      squares[of_rows ? i : entry.col()] += std::norm(rows[i] * entry.value() * columns[entry.col()]);
  }
  double least = std::numeric_limits<double>::infinity();
  for (Eigen::Index k = 0; k < factors.size(); ++k) {
    if (squares[k] == 0) continue;
    factors[k] /= std::sqrt(squares[k]);
    least = std::min(least, squares[k]);
  }
  return std::sqrt(squares.maxCoeff() / least);
}

}  // namespace

DenseFactors::DenseFactors(const Matrix& a)
    : cut(static_cast<double>(std::max(a.rows(), a.cols())) * std::numeric_limits<double>::epsilon()) {
  constexpr double even = 1e3;
  const auto unscale = [&] {
    rows.setOnes(a.rows());
    columns.setOnes(a.cols());
  };
  Eigen::Index most_rank = 0;
  for (const bool by_rows : {true, false}) {
    unscale();
    if (by_rows ? a.rows() > a.cols() : a.rows() < a.cols()) continue;
    double spread = normalise(a, rows, columns, by_rows);
    // Sinkhorn's iteration, unless the rows alone have evened the columns.
    RealVector trial = columns;
    const double left = by_rows && a.rows() == a.cols() ? normalise(a, rows, trial, false) : 1;
    for (int sweep = 0; sweep < 400 && left > 16; ++sweep) normalise(a, rows, columns, sweep % 2 == 1);
    spread = std::max(spread, left);
    if (spread <= even) continue;
    most_rank = std::max(most_rank, factor(a));
    is_scaled = factors.rank() == std::min(a.rows(), a.cols());
    if (is_scaled) return;
  }
  unscale();
  rank_is_in_doubt = factor(a) < most_rank;
}

Eigen::Index DenseFactors::factor(const Matrix& a) {
  Eigen::MatrixXcd dense = Eigen::MatrixXcd::Zero(a.rows(), a.cols());
  for (Eigen::Index i = 0; i < a.rows(); ++i) {
    for (Matrix::InnerIterator entry(a, i); entry; ++entry)
      dense(i, entry.col()) += rows[i] * entry.value() * columns[entry.col()];
  }
  factors.setThreshold(cut).compute(dense);
  sigma = smallest_singular_value(factors);
  return factors.rank();
}

Vector DenseFactors::solve(const Vector& b) const {
  return Vector(factors.solve(Vector(b.cwiseProduct(rows)))).cwiseProduct(columns);
}

}  // namespace warpsolve::detail::verification
