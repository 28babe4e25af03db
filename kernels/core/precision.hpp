// What code that knows no scalar type needs to know of one.
#pragma once

#include <warpsolve/scalar.hpp>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

struct Precision {
  ScalarType scalar;

  [[nodiscard]] bool single() const {
    return scalar == ScalarType::float32 || scalar == ScalarType::complex64;
  }
  [[nodiscard]] bool complex() const {
    return scalar == ScalarType::complex64 || scalar == ScalarType::complex128;
  }
  [[nodiscard]] ScalarType real() const { return single() ? ScalarType::float32 : ScalarType::float64; }
  [[nodiscard]] std::size_t real_bytes() const { return single() ? sizeof(float) : sizeof(double); }
  [[nodiscard]] std::size_t bytes() const { return (complex() ? 2 : 1) * real_bytes(); }
  [[nodiscard]] double epsilon() const { return single() ? detail::epsilon<float> : detail::epsilon<double>; }
  [[nodiscard]] double default_tolerance() const { return single() ? 1e-5 : 1e-10; }
  /// Up to this condition number, once equilibrated, an answer at that tolerance is within 1% or has a
  /// warning.
  [[nodiscard]] double assured_condition() const { return single() ? 1e2 : 1e6; }
  /// How many powers of two damping or scaling may be from the matrix, and leave room for their squares.
  [[nodiscard]] int headroom() const { return single() ? 30 : 200; }
};

}  // namespace warpsolve::detail
