// From a scalar type known at run time to code compiled for it.
#pragma once

#include <complex>
#include <warpsolve/scalar.hpp>

namespace warpsolve::detail {

/// Returns use(T{}).
auto with_scalar(ScalarType type, auto use) {
  switch (type) {
    case ScalarType::float32:
      return use(float{});
    case ScalarType::float64:
      return use(double{});
    case ScalarType::complex64:
      return use(std::complex<float>{});
    case ScalarType::complex128:
      break;
  }
  return use(std::complex<double>{});
}

}  // namespace warpsolve::detail
