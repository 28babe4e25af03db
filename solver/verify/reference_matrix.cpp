#include "solver/verify/reference_matrix.hpp"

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

/// Leaves a row with one entry on the diagonal for each column, if `damped`.
void copy_pattern(const CsrArrays& arrays, bool damped, Matrix& a) {
  if (arrays.memory != Memory::host) refuse("verification needs the matrix in host memory");
  check_shape(arrays);
  const std::vector<std::int64_t> offsets = checked_offsets(arrays);
  const std::int64_t damping_rows = damped ? arrays.cols : 0;
  a.resize(arrays.rows + damping_rows, arrays.cols);
  a.resizeNonZeros(offsets.back() + damping_rows);
  std::copy(offsets.begin(), offsets.end(), a.outerIndexPtr());
  for (std::int64_t k = 0; k < offsets.back(); ++k) {
    const std::int64_t column = index_at(arrays.columns, k);
    if (column < arrays.index_base || column - arrays.index_base >= arrays.cols) {
      refuse("the matrix's entry {} has column {}, which is out of range", k, column);
    }
    a.innerIndexPtr()[k] = column - arrays.index_base;
  }
  for (std::int64_t j = 0; j < damping_rows; ++j) {
    a.outerIndexPtr()[arrays.rows + j + 1] = offsets.back() + j + 1;
    a.innerIndexPtr()[offsets.back() + j] = j;
  }
}

/// Calls visit(i, j, |a_ij|) in the first `rows` rows, with repeated entries summed. A repeat then gives 0.
void for_each_magnitude(const Matrix& a, std::int64_t rows, auto visit) {
  std::vector<Number> row(a.cols());
  for (std::int64_t i = 0; i < rows; ++i) {
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) row[entry.col()] += entry.value();
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) {
      visit(i, entry.col(), std::abs(std::exchange(row[entry.col()], 0)));
    }
  }
}

/// `a` is the caller's matrix over 2^exponent.
RealVector sirt_root_weights(const Matrix& a, std::int64_t rows, int exponent) {
  RealVector roots = RealVector::Zero(rows);
  for_each_magnitude(a, rows, [&](std::int64_t i, std::int64_t, double size) { roots[i] += size; });
  const double unit = std::exp2(-exponent / 2.0);
  for (double& root : roots) root = root > 0 ? unit / std::sqrt(root) : 0;
  return roots;
}

RealVector given_root_weights(const TypedArray& array, std::int64_t rows, ScalarType real_type) {
  RealVector roots = widened(array, "weights", rows, real_type);
  for (double& root : roots) {
    if (root < 0 || !std::isfinite(root)) refuse("a weight is {}; each must be finite, and 0 or more", root);
    root = std::sqrt(root);
  }
  return roots;
}

}  // namespace

template <Scalar T>
ReferenceMatrix::ReferenceMatrix(const CsrView<T>& matrix, const SolveOptions& options, Ranks& among)
    : ranks(&among),
      real_type(scalar_type_of<decltype(std::real(T{}))>),
      epsilon(std::numeric_limits<decltype(std::real(T{}))>::epsilon()),
      least_number(std::numeric_limits<decltype(std::real(T{}))>::denorm_min()) {
  copy_pattern(matrix.arrays(), options.damp > 0 && among.index == 0, a);
  all_rows = among.sum_of(static_cast<double>(a.rows()));
  all_entries = among.sum_of(static_cast<double>(a.nonZeros()));
  const void* const values = matrix.arrays().values;
  if (matrix.arrays().real_values) {
    std::copy_n(static_cast<const RealOf<T>*>(values), matrix.nnz(), a.valuePtr());
  } else {
    std::copy_n(static_cast<const T*>(values), matrix.nnz(), a.valuePtr());
  }
  root_weights.setOnes(matrix.arrays().rows);
  weigh_and_damp(options);
  estimate_norm();
}

template ReferenceMatrix::ReferenceMatrix(const CsrView<float>&, const SolveOptions&, Ranks&);
template ReferenceMatrix::ReferenceMatrix(const CsrView<double>&, const SolveOptions&, Ranks&);
template ReferenceMatrix::ReferenceMatrix(const CsrView<std::complex<float>>&, const SolveOptions&, Ranks&);
template ReferenceMatrix::ReferenceMatrix(const CsrView<Number>&, const SolveOptions&, Ranks&);

/// Both factors are brought near 1 first, as their product may be beyond the range of double.
void ReferenceMatrix::weigh_and_damp(const SolveOptions& options) {
  const std::int64_t rows = root_weights.size();
  const std::int64_t entries = a.outerIndexPtr()[rows];
  Number* const values = a.valuePtr();
  const int own = row_exponent(values, entries, "the matrix").value_or(0);
  scale(values, entries, -own);

  if (options.weights.is_sirt()) root_weights = sirt_root_weights(a, rows, own);
  if (const auto& given = options.weights.array()) root_weights = given_root_weights(*given, rows, real_type);
  const double heaviest = ranks->largest(rows > 0 ? root_weights.maxCoeff() : 0);
  if (heaviest > 0) root_weight_exponent = std::ilogb(heaviest);
  scale(root_weights, -root_weight_exponent);
  for (std::int64_t i = 0; i < rows; ++i) {
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) entry.valueRef() *= root_weights[i];
  }

  const int so_far = own + root_weight_exponent;
  const std::optional<int> rest = row_exponent(values, entries, "the matrix");
  exponent = rest ? so_far + *rest : 0;
  if (options.damp > 0 && (!rest || std::ilogb(options.damp) > exponent)) exponent = std::ilogb(options.damp);
  scale(values, entries, so_far - exponent);
  std::fill(values + entries, values + a.nonZeros(), std::ldexp(options.damp, -exponent));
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

RealVector widened(const TypedArray& array, const char* name, std::int64_t length, ScalarType real_type) {
  if (array.memory != Memory::host) {
    refuse("verification needs the {} in host memory: give it options that name a host copy", name);
  }
  if (array.scalar != real_type) {
    refuse("the {} are {}, but the matrix needs {}", name, to_string(array.scalar), to_string(real_type));
  }
  if (std::cmp_not_equal(array.size, length)) {
    refuse("there are {} {}, but the matrix needs {}", array.size, name, length);
  }
  if (length > 0 && array.data == nullptr) refuse("the {} are a null pointer", name);
  RealVector wide(length);
  if (real_type == ScalarType::float32) {
    std::copy_n(static_cast<const float*>(array.data), length, wide.data());
  } else {
    std::copy_n(static_cast<const double*>(array.data), length, wide.data());
  }
  return wide;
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
