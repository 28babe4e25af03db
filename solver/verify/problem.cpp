#include "solver/verify/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail::verification {
namespace {

bool finite(Number z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

template <class T>
Vector widened(Operand<const T> operand, const char* name, std::int64_t length) {
  if (std::cmp_not_equal(operand.size, length)) {
    refuse("{} has {} elements, but the matrix needs {}", name, operand.size, length);
  }
  if (length > 0 && operand.data == nullptr) refuse("{} is a null pointer", name);
  Vector wide(length);
  std::copy_n(operand.data, length, wide.data());
  return wide;
}

void copy_pattern(const CsrArrays& arrays, Matrix& a) {
  if (arrays.memory != Memory::host) refuse("verification needs the matrix in host memory");
  check_shape(arrays);
  const std::vector<std::int64_t> offsets = checked_offsets(arrays);
  a.resize(arrays.rows, arrays.cols);
  a.resizeNonZeros(offsets.back());
  std::copy(offsets.begin(), offsets.end(), a.outerIndexPtr());
  for (std::int64_t k = 0; k < offsets.back(); ++k) {
    const std::int64_t column = arrays.columns.width == sizeof(std::int32_t)
                                    ? static_cast<const std::int32_t*>(arrays.columns.data)[k]
                                    : static_cast<const std::int64_t*>(arrays.columns.data)[k];
    if (column < arrays.index_base || column - arrays.index_base >= arrays.cols) {
      refuse("the matrix's entry {} has column {}, which is out of range", k, column);
    }
    a.innerIndexPtr()[k] = column - arrays.index_base;
  }
}

/// The binary exponent of the largest part, unless all are zero.
std::optional<int> exponent_of(const Number* data, std::int64_t size, const char* name) {
  double largest = 0;
  for (std::int64_t k = 0; k < size; ++k) {
    if (!finite(data[k])) refuse("{} holds a NaN or an infinity", name);
    largest = std::max({largest, std::abs(data[k].real()), std::abs(data[k].imag())});
  }
  return largest > 0 ? std::optional(std::ilogb(largest)) : std::nullopt;
}

void scale(Number* data, std::int64_t size, int exponent) {
  for (std::int64_t k = 0; k < size; ++k) {
    data[k] = {std::ldexp(data[k].real(), exponent), std::ldexp(data[k].imag(), exponent)};
  }
}

/// Twenty power steps favour |A| over anything below |A| / matrix_norm_margin by 1e14, which outweighs the
/// number of columns.
double estimate_norm(const Problem& problem) {
  Vector v = random_vector(problem.a.cols());
  double squared = norm(v);
  for (int step = 0; step < 20 && squared > 0; ++step) {
    v /= squared;
    v = problem.adjoint_times(problem.a * v);
    squared = norm(v);
  }
  return std::sqrt(squared);
}

/// A running error analysis of one sum: each product and each partial sum is rounded once.
class SumRounding {
 public:
  void add(Number term) {
    sum_ += term;
    const double partial = size(sum_);
    terms_ += size(term);
    partials_ += partial;
    squared_partials_ += partial * partial;
  }
  /// Both in units of epsilon.
  [[nodiscard]] double typical() const { return terms_ + std::sqrt(squared_partials_); }
  [[nodiscard]] double worst() const { return typical() + partials_ / 2; }

 private:
  static double size(Number z) { return std::abs(z.real()) + std::abs(z.imag()); }

  Number sum_;
  double terms_ = 0;
  double partials_ = 0;
  double squared_partials_ = 0;
};

void accumulate(Rounding& total, const SumRounding& sum, double epsilon) {
  total.typical = std::hypot(total.typical, epsilon * sum.typical());
  total.worst = std::hypot(total.worst, epsilon * sum.worst());
}

}  // namespace

template <Scalar T>
Problem::Problem(const CsrView<T>& matrix, const VerifyOperands<T>& vectors) {
  copy_pattern(matrix.arrays(), a);
  std::copy_n(static_cast<const T*>(matrix.arrays().values), matrix.nnz(), a.valuePtr());
  b = widened(vectors.b, "b", a.rows());
  x = widened(vectors.x, "x", a.cols());
  start.setZero(a.cols());
  if (vectors.start) start = widened(*vectors.start, "the start vector", a.cols());

  matrix_exponent = exponent_of(a.valuePtr(), matrix.nnz(), "the matrix").value_or(0);
  const int start_exponent = exponent_of(start.data(), start.size(), "the start vector").value_or(0);
  rhs_exponent = exponent_of(b.data(), b.size(), "b").value_or(start_exponent + matrix_exponent);
  scale(a.valuePtr(), matrix.nnz(), -matrix_exponent);
  scale(b.data(), b.size(), -rhs_exponent);
  scale(x.data(), x.size(), matrix_exponent - rhs_exponent);
  scale(start.data(), start.size(), matrix_exponent - rhs_exponent);

  using Limits = std::numeric_limits<decltype(std::real(T{}))>;
  epsilon = Limits::epsilon();
  matrix_norm = estimate_norm(*this);
  // An iterate that decays towards zero underflows in the solver's scale, and any x may in the caller's.
  underflow = epsilon * epsilon * norm(start) +
              std::ldexp(double{Limits::denorm_min()}, matrix_exponent - rhs_exponent) * std::sqrt(x.size());
}

template Problem::Problem(const CsrView<float>&, const VerifyOperands<float>&);
template Problem::Problem(const CsrView<double>&, const VerifyOperands<double>&);
template Problem::Problem(const CsrView<std::complex<float>>&, const VerifyOperands<std::complex<float>>&);
template Problem::Problem(const CsrView<Number>&, const VerifyOperands<Number>&);

Vector Problem::residual(const Vector& v) const { return b - Vector(a * v); }

Vector Problem::adjoint_times(const Vector& r) const { return a.adjoint() * r; }

Residuals Problem::residuals(const Vector& v) const {
  const Vector r = residual(v);
  Residuals result{norm(r), norm(adjoint_times(r)), {}, {}};
  std::vector<SumRounding> columns(a.cols());
  for (std::int64_t i = 0; i < a.rows(); ++i) {
    SumRounding row;
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) {
      row.add(entry.value() * v[entry.col()]);
      columns[entry.col()].add(std::conj(entry.value()) * r[i]);
    }
    row.add(-b[i]);
    accumulate(result.rounding, row, epsilon);
  }
  for (const SumRounding& column : columns) accumulate(result.normal_rounding, column, epsilon);
  result.rounding.typical += matrix_norm * underflow;
  result.rounding.worst += matrix_norm * underflow;
  result.normal_rounding.typical += matrix_norm * result.rounding.typical;
  result.normal_rounding.worst += matrix_norm * result.rounding.worst;
  return result;
}

double norm(const Vector& v) {
  const double plain = v.norm();
  return std::isnan(plain) || (plain > 1e-100 && plain < 1e100) || v.size() == 0 ? plain : v.stableNorm();
}

Vector random_vector(std::int64_t size) {
  std::mt19937_64 generator(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Vector v(size);
  std::generate_n(v.data(), size, [&] { return Number{uniform(generator), uniform(generator)}; });
  return v;
}

}  // namespace warpsolve::detail::verification
