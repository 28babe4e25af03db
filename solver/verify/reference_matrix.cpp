#include "solver/verify/reference_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/precision.hpp"
#include "kernels/core/with_scalar.hpp"
#include "solver/verify/penalties.hpp"

namespace warpsolve::detail::verification {
namespace {

/// Leaves room for `spare` more entries.
void copy_pattern(const CsrArrays& arrays, std::int64_t spare, Matrix& a) {
  const std::vector<std::int64_t> offsets = checked_offsets(arrays);
  a.resize(arrays.rows, arrays.cols);
  a.data().reserve(offsets.back() + spare);
  a.resizeNonZeros(offsets.back());
  std::copy(offsets.begin(), offsets.end(), a.outerIndexPtr());
  for (std::int64_t k = 0; k < offsets.back(); ++k) {
    const std::int64_t column = index_at(arrays.columns, k);
    if (column < arrays.index_base || column - arrays.index_base >= arrays.cols) {
      refuse("the matrix's entry {} has column {}, which is out of range", k, column);
    }
    a.innerIndexPtr()[k] = column - arrays.index_base;
  }
}

/// One over the root of each row's sum of magnitudes, or of their squares. `a` is the caller's matrix over
/// 2^exponent, and the roots are returned over the power of two that `root_exponent` gets.
RealVector derived_root_weights(const Matrix& a, bool squares, int exponent, int& root_exponent) {
  RealVector roots = RealVector::Zero(a.rows());
  for_each_magnitude(a, a.rows(), [&](std::int64_t i, std::int64_t, double size) {
    roots[i] = squares ? std::hypot(roots[i], size) : roots[i] + size;
  });
  root_exponent = squares ? -exponent : 0;
  const double unit = std::exp2(-exponent / 2.0);
  for (double& root : roots) root = root == 0 ? 0 : squares ? 1 / root : unit / std::sqrt(root);
  return roots;
}

void split_into_parts(Matrix& a) {
  Matrix imaginary = a;
  for (std::int64_t k = 0; k < a.nonZeros(); ++k) {
    imaginary.valuePtr()[k] = a.valuePtr()[k].imag();
    a.valuePtr()[k].imag(0);
  }
  append_rows(a, imaginary);
}

}  // namespace

template <Scalar T>
ReferenceMatrix::ReferenceMatrix(const CsrView<T>& matrix, const SolveOptions& options, Ranks& among)
    : parts_are_rows(ComplexScalar<T> && options.real),
      ranks(&among),
      real_type(scalar_type_of<decltype(std::real(T{}))>),
      epsilon(std::numeric_limits<decltype(std::real(T{}))>::epsilon()),
      least_number(std::numeric_limits<decltype(std::real(T{}))>::denorm_min()) {
  if (matrix.arrays().memory != Memory::host) refuse("verification needs the matrix in host memory");
  check_shape(matrix.arrays());
  Matrix penalty = penalty_rows(options, matrix.arrays().cols, real_type);
  copy_pattern(matrix.arrays(), penalty.nonZeros(), a);
  const void* const values = matrix.arrays().values;
  if (matrix.arrays().real_values) {
    std::copy_n(static_cast<const RealOf<T>*>(values), matrix.nnz(), a.valuePtr());
  } else {
    std::copy_n(static_cast<const T*>(values), matrix.nnz(), a.valuePtr());
  }
  root_weights.setOnes(matrix.arrays().rows);
  weigh(options, penalty);
  if (parts_are_rows) split_into_parts(a);
  data_rows = a.rows();
  scale(penalty.valuePtr(), penalty.nonZeros(), -exponent);
  if (among.index == 0) append_rows(a, penalty);
  all_rows = among.sum_of(static_cast<double>(a.rows()));
  all_entries = among.sum_of(static_cast<double>(a.nonZeros()));
  estimate_norm();
}

template ReferenceMatrix::ReferenceMatrix(const CsrView<float>&, const SolveOptions&, Ranks&);
template ReferenceMatrix::ReferenceMatrix(const CsrView<double>&, const SolveOptions&, Ranks&);
template ReferenceMatrix::ReferenceMatrix(const CsrView<std::complex<float>>&, const SolveOptions&, Ranks&);
template ReferenceMatrix::ReferenceMatrix(const CsrView<Number>&, const SolveOptions&, Ranks&);

/// Both factors are brought near 1 first, as their product may be beyond the range of double.
void ReferenceMatrix::weigh(const SolveOptions& options, const Matrix& penalty) {
  const std::int64_t rows = root_weights.size();
  const std::int64_t entries = a.nonZeros();
  Number* const values = a.valuePtr();
  const int own = row_exponent(values, entries, "the matrix").value_or(0);
  scale(values, entries, -own);

  if (const auto& given = options.weights.array()) {
    root_weights = widened_factors(*given, "weights", rows, real_type).cwiseSqrt();
  } else if (options.weights) {
    root_weights = derived_root_weights(a, options.weights.is_row_norms(), own, root_weight_exponent);
  }
  const double heaviest = ranks->largest(rows > 0 ? root_weights.maxCoeff() : 0);
  const int excess = heaviest > 0 ? std::ilogb(heaviest) : 0;
  scale(root_weights, -excess);
  root_weight_exponent += excess;
  for (std::int64_t i = 0; i < rows; ++i) {
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) entry.valueRef() *= root_weights[i];
  }

  const int so_far = own + root_weight_exponent;
  const std::optional<int> rest = row_exponent(values, entries, "the matrix");
  exponent = rest ? so_far + *rest : 0;
  const std::optional<int> below = exponent_of(penalty.valuePtr(), penalty.nonZeros(), "the damping");
  if (below && (!rest || *below > exponent)) exponent = *below;
  scale(values, entries, so_far - exponent);
}

/// Twenty power steps favour |A| over anything below |A| / matrix_norm_margin by 1e14, which outweighs the
/// number of columns.
void ReferenceMatrix::estimate_norm() {
  Vector v = random_vector(a.cols());
  double squared = verification::norm(v);
  for (int step = 0; step < 20 && squared > 0; ++step) {
    v /= squared;
    v = adjoint_times(a * v);
    squared = verification::norm(v);
  }
  norm = std::sqrt(squared);
}

Vector ReferenceMatrix::adjoint_times(const Vector& r) const {
  Vector product = a.adjoint() * r;
  ranks->sum({reinterpret_cast<double*>(product.data()), 2 * static_cast<std::size_t>(product.size())});
  return product;
}

double ReferenceMatrix::row_norm(const Vector& r) const { return ranks->norm_of(verification::norm(r)); }

std::optional<int> ReferenceMatrix::row_exponent(const Number* data, std::int64_t size,
                                                 const char* name) const {
  const std::optional<int> own = exponent_of(data, size, name);
  const double largest = ranks->largest(own ? *own : -infinity);
  return largest > -infinity ? std::optional(static_cast<int>(largest)) : std::nullopt;
}

RealVector ReferenceMatrix::column_norms() const {
  RealVector norms = RealVector::Zero(a.cols());
  for_each_magnitude(
      a, a.rows(), [&](std::int64_t, std::int64_t j, double size) { norms[j] = std::hypot(norms[j], size); });
  if (!ranks->split) return norms;
  RealVector squares = norms.cwiseAbs2();
  ranks->sum({squares.data(), static_cast<std::size_t>(squares.size())});
  return squares.cwiseSqrt();
}

ReferenceMatrix ReferenceMatrix::with_scaled_columns(const RealVector& factors) const {
  ReferenceMatrix scaled = *this;
  for (std::int64_t k = 0; k < a.nonZeros(); ++k) scaled.a.valuePtr()[k] *= factors[a.innerIndexPtr()[k]];
  scaled.estimate_norm();
  return scaled;
}

void append_rows(Matrix& a, const Matrix& below) {
  const std::int64_t rows = a.rows();
  const std::int64_t entries = a.nonZeros();
  a.conservativeResize(rows + below.rows(), a.cols());
  a.resizeNonZeros(entries + below.nonZeros());
  for (std::int64_t i = 0; i <= below.rows(); ++i)
    a.outerIndexPtr()[rows + i] = entries + below.outerIndexPtr()[i];
  std::copy_n(below.innerIndexPtr(), below.nonZeros(), a.innerIndexPtr() + entries);
  std::copy_n(below.valuePtr(), below.nonZeros(), a.valuePtr() + entries);
}

Vector widened(const TypedArray& array, const char* name, std::int64_t length, ScalarType real_type) {
  if (array.memory != Memory::host) {
    refuse("verification needs the {} in host memory: give it options that name a host copy", name);
  }
  if (Precision{array.scalar}.single() != Precision{real_type}.single()) {
    refuse("the {} are {}, but the matrix needs {}", name, to_string(array.scalar), to_string(real_type));
  }
  if (std::cmp_not_equal(array.size, length)) {
    refuse("there are {} {}, but the matrix needs {}", array.size, name, length);
  }
  if (length > 0 && array.data == nullptr) refuse("the {} are a null pointer", name);
  Vector wide(length);
  with_scalar(array.scalar,
              [&]<class T>(T) { std::copy_n(static_cast<const T*>(array.data), length, wide.data()); });
  return wide;
}

RealVector widened_factors(const TypedArray& array, const char* name, std::int64_t length,
                           ScalarType real_type) {
  RealVector factors = widened(array, name, length, real_type).real();
  for (const double factor : factors) {
    if (factor < 0 || !std::isfinite(factor))
      refuse("one of the {} is {}; each must be finite, and 0 or more", name, factor);
  }
  return factors;
}

std::optional<int> exponent_of(const Number* data, std::int64_t size, const char* name) {
  double largest = 0;
  for (std::int64_t k = 0; k < size; ++k) {
    if (!std::isfinite(data[k].real()) || !std::isfinite(data[k].imag())) {
      refuse("{} holds a NaN or an infinity", name);
    }
    largest = std::max({largest, std::abs(data[k].real()), std::abs(data[k].imag())});
  }
  return largest > 0 ? std::optional(std::ilogb(largest)) : std::nullopt;
}

void scale(Number* data, std::int64_t size, int exponent) {
  for (std::int64_t k = 0; k < size; ++k) {
    data[k] = {std::ldexp(data[k].real(), exponent), std::ldexp(data[k].imag(), exponent)};
  }
}

void scale(RealVector& values, int exponent) {
  for (double& value : values) value = std::ldexp(value, exponent);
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
