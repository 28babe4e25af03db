#pragma once

#include <algorithm>
#include <span>
#include <vector>
#include <warpsolve/options.hpp>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::inputs {

/// Calls `use` with x as it is written out: a span of real numbers if it was asked to be real.
template <Scalar T>
auto as_written(const std::vector<T>& x, const SolveOptions& options, auto use) {
  if (!ComplexScalar<T> || !options.real) return use(std::span(x));
  std::vector<detail::RealOf<T>> real(x.size());
  std::ranges::transform(x, real.begin(), [](T value) { return std::real(value); });
  return use(std::span<const detail::RealOf<T>>(real));
}

}  // namespace warpsolve::inputs
