// Problems and their right answers, in Eigen and complex double: nothing here shares code with the solver.
#pragma once

#include <Eigen/SparseCore>
#include <complex>
#include <functional>
#include <string>
#include <vector>

namespace warpsolve::testing {

using Number = std::complex<double>;
using Vector = Eigen::VectorXcd;
using Sparse = Eigen::SparseMatrix<Number, Eigen::RowMajor>;

Sparse matrix_of(const std::vector<std::vector<Number>>& rows);
Vector vector_of(const std::vector<Number>& elements);

/// Random values are exact in float, so that one answer serves both precisions.
Vector random_vector(Eigen::Index size, bool complex, unsigned seed);

/// Row i has length(i) entries at random columns, or all of them if that is more.
Sparse random_rows(int rows, int cols, const std::function<int(int)>& length, bool complex, unsigned seed);
Sparse random_diagonals(int rows, int cols, const std::vector<int>& offsets, bool complex, unsigned seed);

/// Square and banded, with a diagonal that dominates. If Hermitian, it is positive definite.
Sparse dominant_band(int size, bool hermitian, bool complex, unsigned seed);
Sparse diagonal_of(const std::vector<double>& entries);
/// By a dense factorisation.
Sparse inverse_of(const Sparse& a);
/// diag(rows) A diag(columns)
Sparse scaled(const Eigen::VectorXd& rows, const Sparse& a, const Eigen::VectorXd& columns);
/// Powers of two from 1 to 2^most.
Eigen::VectorXd random_scales(Eigen::Index size, int most, unsigned seed);

/// The least-norm minimiser of sum w |A x - b|^2 + damp^2 |x|^2, by a dense factorisation.
Vector least_squares(const Sparse& a, const Vector& b, double damp = 0, const Eigen::VectorXd& weights = {});

using Map = std::function<Vector(const Vector&)>;
/// The x in the span of v, M v, M^2 v and so on, `count` in all, that brings image(x) nearest to `target`.
Vector best_in_krylov_space(const Map& m, const Vector& v, int count, const Map& image, const Vector& target);

/// x = v + step A^H (b - A v), from zero.
Vector landweber(const Sparse& a, const Vector& b, double step, double momentum, int iterations);

/// From below, by the power method.
double spectral_norm(const Sparse& a, int iterations);

double relative_error(const Vector& found, const Vector& right);

}  // namespace warpsolve::testing
