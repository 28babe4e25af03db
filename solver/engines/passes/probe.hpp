// Passes for learning about a matrix from its products with seeded random vectors.
#pragma once

#include "kernels/core/random.hpp"
#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

template <class T>
struct Randomise {
  using Totals = Sums<0>;
  T* vector;
  std::uint64_t stream;
  RealOf<T> amplitude;

  WARPSOLVE_HD void element(std::int64_t i, Totals& /*sums*/) const {
    vector[i] = amplitude * centred_at<T>(i, stream);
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
