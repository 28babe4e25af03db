// The verifier's own copy of a matrix: complex double whatever the solver's type, which compiles Eigen once,
// with the weights and the quadratic terms as rows, and scaled by a power of two so that its largest entry is
// near 1.
#pragma once

#include <Eigen/SparseCore>
#include <complex>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>
#include <warpsolve/verify.hpp>

#include "kernels/core/ranks.hpp"

namespace warpsolve::detail::verification {

using Number = std::complex<double>;
using Vector = Eigen::VectorXcd;
using RealVector = Eigen::VectorXd;
using Matrix = Eigen::SparseMatrix<Number, Eigen::RowMajor, std::int64_t>;

struct ReferenceMatrix {
  template <Scalar T>
  ReferenceMatrix(const CsrView<T>& matrix, const SolveOptions& options, Ranks& among);

  [[nodiscard]] Vector adjoint_times(const Vector& r) const;
  /// These two are for what spans the rows, and so the ranks.
  [[nodiscard]] double row_norm(const Vector& r) const;
  [[nodiscard]] std::optional<int> row_exponent(const Number* data, std::int64_t size,
                                                const char* name) const;
  [[nodiscard]] RealVector column_norms() const;
  /// Column j is multiplied by factors[j].
  [[nodiscard]] ReferenceMatrix with_scaled_columns(const RealVector& factors) const;

  /// W^1/2 A in the caller's order, repeats included, as products sum them. For a real x, its real parts and
  /// then its imaginary ones. Under it on the first rank, penalty_rows().
  Matrix a;
  bool parts_are_rows;
  std::int64_t data_rows = 0;
  Ranks* ranks;
  double all_rows = 0;  ///< Over all ranks, as are the entries.
  double all_entries = 0;
  int exponent = 0;  ///< In the caller's units the matrix is a * 2^exponent.
  double norm = 0;   ///< An estimate from below.

  RealVector root_weights;  ///< One for each of the caller's rows, over 2^root_weight_exponent.
  int root_weight_exponent = 0;

  /// Of the working precision.
  ScalarType real_type;
  double epsilon;
  double least_number;

 private:
  void weigh(const SolveOptions& options, const Matrix& penalty);
  void estimate_norm();
};

/// The true |A| is within this factor of ReferenceMatrix::norm.
inline constexpr double matrix_norm_margin = 1.5;

/// Calls visit(i, j, |a_ij|) in the first `rows` rows, with repeated entries summed. A repeat
/// then gives 0.
void for_each_magnitude(const Matrix& a, std::int64_t rows, auto visit) {
  std::vector<Number> row(a.cols());
  for (std::int64_t i = 0; i < rows; ++i) {
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) row[entry.col()] += entry.value();
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) {
      visit(i, entry.col(), std::abs(std::exchange(row[entry.col()], 0)));
    }
  }
}

void append_rows(Matrix& a, const Matrix& below);

/// A copy of one of the options' arrays. Refuses device memory, and any other length or precision.
Vector widened(const TypedArray& array, const char* name, std::int64_t length, ScalarType real_type);
/// Likewise, and each must be finite, and 0 or more.
RealVector widened_factors(const TypedArray& array, const char* name, std::int64_t length,
                           ScalarType real_type);

/// The binary exponent of the largest part, unless all are zero. Refuses what is not finite.
std::optional<int> exponent_of(const Number* data, std::int64_t size, const char* name);
/// Multiplies by 2^exponent, which need not be a double.
void scale(Number* data, std::int64_t size, int exponent);
void scale(RealVector& values, int exponent);

/// Safe from overflow and underflow.
double norm(const Vector& v);

/// A seeded vector that favours no direction.
Vector random_vector(std::int64_t size);

}  // namespace warpsolve::detail::verification
