// Methods work on a problem scaled by powers of two, which changes no digit and keeps every product and
// square far from overflow and underflow. These passes measure the user's vectors and move them in and out of
// it.
#pragma once

#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

/// The working problem is (A / 2^matrix) (x / 2^solution()) = b / 2^rhs, with the weights over 4^weights.
struct Exponents {
  int matrix = 0;
  int rhs = 0;
  int weights = 0;

  /// Of weighted norms.
  [[nodiscard]] int matrix_norm() const { return matrix + weights; }
  [[nodiscard]] int residual() const { return rhs + weights; }
  [[nodiscard]] int normal_residual() const { return residual() + matrix_norm(); }
  [[nodiscard]] int solution() const { return rhs - matrix; }
  /// The stored matrix is not scaled, so working vectors have about this length to meet it part of the way.
  [[nodiscard]] int unit() const { return -matrix / 4; }
};

/// A 2-norm that neither overflows nor underflows on the way: squares are summed at three scales.
template <class T>
struct SafeNorm {
  using Totals = Sums<3>;
  static constexpr double shift = 0x1p600;
  static constexpr double large = 0x1p450;

  const T* vector;
  double* norm;  ///< Not finite if an element is not.
  const RealOf<T>* weights = nullptr;

  WARPSOLVE_HD void element(std::int64_t i, Totals& sums) const {
    auto value = convert<Complex<double>>(vector[i]);
    if (weights != nullptr) value = std::sqrt(static_cast<double>(weights[i])) * value;
    const double size = largest_part(value);
    if (size > large) {
      sums[0] += squared_magnitude((1 / shift) * value);
    } else if (size < 1 / large) {
      sums[2] += squared_magnitude(shift * value);
    } else {
      sums[1] += squared_magnitude(value);
    }
  }
  WARPSOLVE_HD void then(const Totals& sums) const {
    *norm =
        std::hypot(std::hypot(std::sqrt(sums[0]) * shift, std::sqrt(sums[1])), std::sqrt(sums[2]) / shift);
  }
};

/// Multiplies a vector by a power of two, saturating, and measures what the scalar type could not hold.
template <class T>
struct Rescale {
  using Totals = Sums<1>;

  T* vector;
  std::array<double, 2> factors;  ///< Two, because their product may be beyond double's range.
  std::array<double, 2> inverses;
  double* loss;              ///< The norm of the error, before scaling.
  const RealOf<T>* weights;  ///< An element of weight zero becomes zero, since it may be of any size.

  static Rescale by(int exponent, T* vector, double* loss, const RealOf<T>* weights = nullptr) {
    const int half = exponent / 2;
    return {vector,
            {std::ldexp(1.0, half), std::ldexp(1.0, exponent - half)},
            {std::ldexp(1.0, -half), std::ldexp(1.0, half - exponent)},
            loss,
            weights};
  }

  WARPSOLVE_HD void element(std::int64_t i, Totals& sums) const {
    const auto scaled = [&](double part) {
      constexpr double limit = largest_real<T>;
      const double exact = part * factors[0] * factors[1];
      const auto stored = static_cast<RealOf<T>>(exact > limit ? limit : (exact < -limit ? -limit : exact));
      sums[0] += squared_magnitude(stored * inverses[0] * inverses[1] - part);
      return stored;
    };
    const T given = weights != nullptr && weights[i] == 0 ? T{} : vector[i];
    vector[i] = make_scalar<T>(scaled(real_part(given)), scaled(imaginary_part(given)));
  }
  WARPSOLVE_HD void then(const Totals& sums) const { *loss = std::sqrt(sums[0]); }
};

}  // namespace warpsolve::detail
