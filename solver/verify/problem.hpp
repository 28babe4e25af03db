// The verifier's own copy of a problem: complex double whatever the solver's type, which compiles Eigen once,
// and scaled by powers of two so that the largest entries of A and b are near 1.
#pragma once

#include <Eigen/SparseCore>
#include <complex>
#include <cstdint>
#include <warpsolve/verify.hpp>

namespace warpsolve::detail::verification {

using Number = std::complex<double>;
using Vector = Eigen::VectorXcd;
using Matrix = Eigen::SparseMatrix<Number, Eigen::RowMajor, std::int64_t>;

/// How far the working precision may move a computed norm.
struct Rounding {
  double typical = 0;  ///< Generous, if the errors of a long sum are independent.
  double worst = 0;    ///< If they all fall one way, as when the terms are equal.
};

/// The residuals of one vector.
struct Residuals {
  double norm = 0;         ///< |r|, where r = b - A x
  double normal_norm = 0;  ///< |A^H r|
  Rounding rounding;
  Rounding normal_rounding;
};

struct Problem {
  template <Scalar T>
  Problem(const CsrView<T>& matrix, const VerifyOperands<T>& vectors);

  [[nodiscard]] Vector residual(const Vector& v) const;
  [[nodiscard]] Vector adjoint_times(const Vector& r) const;
  [[nodiscard]] Residuals residuals(const Vector& v) const;

  Matrix a;  ///< The caller's entries in their order, repeats included: products sum them.
  Vector b;
  Vector x;
  Vector start;  ///< Zero if there was none.

  int matrix_exponent = 0;  ///< The caller's A is a * 2^matrix_exponent.
  int rhs_exponent = 0;
  double epsilon = 0;      ///< The working precision's.
  double matrix_norm = 0;  ///< An estimate from below.
  double underflow = 0;    ///< The norm of what x may have lost below the working precision's range.
};

/// The true |A| is within this factor of Problem::matrix_norm.
inline constexpr double matrix_norm_margin = 1.5;

/// Safe from overflow and underflow.
double norm(const Vector& v);

/// A seeded vector that favours no direction.
Vector random_vector(std::int64_t size);

}  // namespace warpsolve::detail::verification
