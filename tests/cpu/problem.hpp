// Values and vectors for a pattern, held in complex double whatever the scalar under test.
#pragma once

#include <array>
#include <complex>
#include <limits>
#include <vector>
#include <warpsolve/csr.hpp>

#include "kernels/core/arithmetic.hpp"
#include "tests/cpu/patterns.hpp"

namespace warpsolve::detail::cpu {

using Wide = std::complex<double>;
using Wides = std::vector<Wide>;

struct Problem {
  const TestPattern& pattern;
  Wides values;
  Wides x;
  Wides y;
};

/// Small integers give the same sums in every order of addition, and one lost entry shows.
inline Wides random_vector(std::size_t count, int seed, bool complex, bool integers = true) {
  const auto part = [=](std::size_t i, int j) {
    const double u = uniform_at(i, j, seed);
    return integers ? std::array{-2, -1, 1, 2}.at(static_cast<int>(4 * u)) : u - 0.5;
  };
  Wides result(count);
  for (std::size_t i = 0; i < count; ++i) result[i] = {part(i, 0), complex ? part(i, 1) : 0};
  return result;
}

inline Problem make_problem(const TestPattern& pattern, bool complex, bool integers = true) {
  return {pattern, random_vector(pattern.columns.size(), 1, complex, integers),
          random_vector(pattern.cols, 2, complex, integers),
          random_vector(pattern.rows(), 3, complex, integers)};
}

/// 0, 1/2, 1 or 3/2, which keep sums of integers exact.
template <class Real>
std::vector<Real> row_weights(std::int64_t rows) {
  std::vector<Real> weights(rows);
  for (std::int64_t i = 0; i < rows; ++i) weights[i] = static_cast<Real>(pick(4, i, 0, 4)) / 2;
  return weights;
}

inline Wides multiply(const Problem& p, const Wides& in, bool adjoint) {
  Wides out(adjoint ? p.x.size() : p.y.size());
  for (std::int64_t i = 0; i < p.pattern.rows(); ++i) {
    for (std::int64_t k = p.pattern.offsets[i]; k < p.pattern.offsets[i + 1]; ++k) {
      const std::int32_t j = p.pattern.columns[k];
      out[adjoint ? j : i] += adjoint ? std::conj(p.values[k]) * in[i] : p.values[k] * in[j];
    }
  }
  return out;
}

template <class T>
std::vector<T> narrowed(const Wides& from) {
  std::vector<T> to(from.size());
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = make_scalar<T>(from[i].real(), from[i].imag());
  return to;
}

template <class T>
Wides widened(const T* from, std::size_t count) {
  Wides to(count);
  for (std::size_t i = 0; i < count; ++i) to[i] = {real_part(from[i]), imaginary_part(from[i])};
  return to;
}

template <class T>
Wides widened(const std::vector<T>& from) {
  return widened(from.data(), from.size());
}

template <class T>
std::vector<T> not_numbers(std::size_t count) {
  return narrowed<T>(Wides(count, std::numeric_limits<double>::quiet_NaN()));
}

template <class T>
CsrArrays arrays_of(const TestPattern& pattern, const std::vector<T>& values) {
  return {pattern.rows(), pattern.cols, as_index_array(pattern.offsets), as_index_array(pattern.columns),
          values.data(),  values.size()};
}

}  // namespace warpsolve::detail::cpu
