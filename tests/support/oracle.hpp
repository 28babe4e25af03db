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

/// x = v + step A^H (b - A v), from zero.
Vector landweber(const Sparse& a, const Vector& b, double step, double momentum, int iterations);

/// From below, by the power method.
double spectral_norm(const Sparse& a, int iterations);

double relative_error(const Vector& found, const Vector& right);

}  // namespace warpsolve::testing
