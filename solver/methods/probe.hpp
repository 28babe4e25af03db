// Passes for learning about a matrix from its products with seeded random vectors.
#pragma once

#include <algorithm>

#include "kernels/core/random.hpp"
#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

template <class T>
struct Randomise {
  using Totals = Sums<0>;
  T* vector;
  std::uint64_t stream;
  RealOf<T> amplitude;
  const RealOf<T>* weights = nullptr;  ///< Their roots multiply it.

  WARPSOLVE_HD void element(std::int64_t i, Totals& /*sums*/) const {
    vector[i] =
        (weights != nullptr ? amplitude * std::sqrt(weights[i]) : amplitude) * centred_at<T>(i, stream);
  }
};

/// A size class is a binary exponent plus this, from 1 to 255. Class 0 is for zero.
inline constexpr int size_class_of_one = 223;

/// Raises each class to that of the vector's element, times the scale and its weight's root.
template <class T>
struct RaiseSizeClass {
  using Totals = Sums<0>;
  const T* vector;
  double scale;
  const RealOf<T>* weights;
  std::uint8_t* classes;

  WARPSOLVE_HD void element(std::int64_t i, Totals& /*sums*/) const {
    const double root = weights != nullptr ? std::sqrt(static_cast<double>(weights[i])) : 1;
    const double size = scale * largest_part(convert<Complex<double>>(vector[i])) * root;
    if (!(size > 0)) return;
    const int exponent = std::ilogb(std::fmin(std::fmax(size, 0x1p-222), 0x1p32));
    const auto found = static_cast<std::uint8_t>(exponent + size_class_of_one);
    classes[i] = std::max(classes[i], found);
  }
};

/// x with a random factor of unit variance on each element, which undoes any cancellation in A x.
template <class T>
struct Scramble {
  using Totals = Sums<0>;
  const T* x;
  T* scrambled;
  std::uint64_t stream;

  WARPSOLVE_HD void element(std::int64_t j, Totals& /*sums*/) const {
    constexpr RealOf<T> root_of_twelve = 3.4641F;
    scrambled[j] = (root_of_twelve * centred_at<RealOf<T>>(j, stream)) * x[j];
  }
};

struct Comparison {
  Complex<double> dot{};
  double first_squared = 0;
  double second_squared = 0;
  double difference_squared = 0;
};

/// Compares two vectors, each times its scale.
template <class T>
struct Compare {
  using Totals = Sums<5>;
  const T* first;
  double first_scale;
  const T* second;
  double second_scale;
  Comparison* result;

  WARPSOLVE_HD void element(std::int64_t i, Totals& sums) const {
    const auto a = first_scale * convert<WideOf<T>>(first[i]);
    const auto b = second_scale * convert<WideOf<T>>(second[i]);
    add_dot(a, b, sums);
    sums[2] += squared_magnitude(a);
    sums[3] += squared_magnitude(b);
    sums[4] += squared_magnitude(a - b);
  }
  WARPSOLVE_HD void then(const Totals& sums) const {
    *result = {{sums[0], sums[1]}, sums[2], sums[3], sums[4]};
  }
};

}  // namespace warpsolve::detail
