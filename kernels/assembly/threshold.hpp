// Whether a magnitude reaches a threshold, decided alike on the CPU and the GPU.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/assembly/machine.hpp"

namespace warpsolve::detail::assembly {

/// In the data's precision, so that 0.7 means the same as 0.7F; but never rounded to 0 or to infinity.
template <class R>
double rounded_threshold(double threshold) {
  if (threshold == 0 || threshold > largest_real<R>) return threshold;
  return std::max(static_cast<R>(threshold), std::numeric_limits<R>::denorm_min());
}

template <class T>
class Threshold {
 public:
  explicit Threshold(double threshold) {
    const double rounded = rounded_threshold<RealOf<T>>(threshold);
    if constexpr (is_complex<T>) {
      // Squares are compared, scaled so that those near the threshold neither overflow nor underflow.
      scale_ = std::ldexp(1.0, -std::clamp(std::ilogb(rounded), -1000, 1000));
      // The slack keeps an entry whose std::abs() is the threshold, though that has been rounded up.
      const double slack = epsilon<T> + 3 * epsilon<double>;
      least_ = (scale_ * rounded) * (scale_ * rounded) * (1 - slack);
    } else {
      least_ = rounded > largest_real<T> ? std::numeric_limits<T>::infinity() : static_cast<T>(rounded);
    }
  }

  /// What is not finite is kept, so only kept values need checking.
  [[nodiscard]] WARPSOLVE_HD bool keeps(Loose<T> value) const {
    if constexpr (is_complex<T>) {
      const double re = scale_ * value.re;
      const double im = scale_ * value.im;
      return !(re * re + im * im < least_);
    } else {
      return !(std::fabs(value) < least_);
    }
  }

 private:
  double scale_ = 1;
  std::conditional_t<is_complex<T>, double, T> least_{};
};

}  // namespace warpsolve::detail::assembly
