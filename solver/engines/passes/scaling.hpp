// Passes that measure the user's vectors, and move them in and out of the scaled problem.
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

/// How a norm weighs a vector's elements. Each array may be null, and T is void where the type is not known.
template <class T>
struct Metric {
  const RealOf<T>* weights = nullptr;
  const RealOf<T>* factors = nullptr;
  bool divides = false;  ///< By the factors.
};

/// A 2-norm that neither overflows nor underflows on the way: squares are summed at three scales.
template <class T>
struct SafeNorm {
  using Totals = Sums<3>;
  static constexpr double shift = 0x1p600;
  static constexpr double large = 0x1p450;

  const T* vector;
  double* norm;  ///< Not finite if an element is not.
  Metric<T> metric;

  WARPSOLVE_HD void element(std::int64_t i, Totals& sums) const {
    auto value = convert<Complex<double>>(vector[i]);
    if (metric.weights != nullptr) value = std::sqrt(static_cast<double>(metric.weights[i])) * value;
    if (metric.factors != nullptr)
      value = (metric.divides ? 1.0 / metric.factors[i] : metric.factors[i]) * value;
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

/// to = keep to + multiple factors from, formed in double.
template <class T>
struct AddMultiple {
  using Totals = Sums<0>;
  T* to;
  double keep;
  Complex<double> multiple;
  const T* from;             ///< Null stands for ones.
  const RealOf<T>* factors;  ///< As it does here.

  WARPSOLVE_HD void element(std::int64_t i, Totals& /*sums*/) const {
    using Wide = WideOf<T>;
    const Wide term = from != nullptr ? convert<Wide>(from[i]) : make_scalar<Wide>(1, 0);
    const double factor = factors != nullptr ? factors[i] : 1;
    const Wide kept = keep != 0 ? keep * convert<Wide>(to[i]) : Wide{};
    to[i] = convert<T>(kept + times(convert<Wide>(multiple), factor * term));
  }
};

/// Zeroes the elements that are under `level` times their factor, and gives the norm of the others' factors.
template <class T>
struct DropSmall {
  using Totals = Sums<1>;
  T* vector;
  const RealOf<T>* factors;
  double level;
  double* kept_factors;

  WARPSOLVE_HD void element(std::int64_t j, Totals& sums) const {
    if (largest_part(vector[j]) < level * factors[j]) {
      vector[j] = T{};
    } else {
      sums[0] += squared_magnitude(factors[j]);
    }
  }
  WARPSOLVE_HD void then(const Totals& sums) const { *kept_factors = std::sqrt(sums[0]); }
};

/// Drops the imaginary parts, or adds zeros for them.
template <class To, class From>
struct Convert {
  using Totals = Sums<0>;
  To* to;
  const From* from;

  WARPSOLVE_HD void element(std::int64_t i, Totals& /*sums*/) const { to[i] = convert<To>(from[i]); }
};

template <class T>
struct ApplyDiagonal {
  using Totals = Sums<0>;
  T* vector;
  TermArrays<T> arrays;

  WARPSOLVE_HD void element(std::int64_t j, Totals& /*sums*/) const {
    vector[j] = arrays.jacobi(j, arrays.factor(j) * (arrays.factor(j) * vector[j]));
  }
};

}  // namespace warpsolve::detail
