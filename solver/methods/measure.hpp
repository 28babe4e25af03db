// One sweep that recomputes |b - A x|, |A^H (b - A x)| and |x|, and changes nothing.
#pragma once

#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

struct Measurement {
  double residual = 0;
  double normal_residual = 0;
  double solution = 0;
};

template <class T>
struct Measure {
  using Value = T;
  /// alpha is minus the matrix's scale, and beta is 1.
  struct State : SweepScalars<T> {
    Measurement norms;
  };
  using Totals = Sums<2>;

  State* state;
  const T* y;                 ///< b
  std::array<T*, 1> vectors;  ///< x

  WARPSOLVE_HD void column(const State& s, T adjoint_product, std::array<T, 1>& x, Totals& sums) const {
    sums[0] += squared_magnitude(s.alpha * adjoint_product);
    sums[1] += squared_magnitude(x[0]);
  }
  WARPSOLVE_HD void then(State& s, double t_squared, const Totals& sums) const {
    s.norms = {std::sqrt(t_squared), std::sqrt(sums[0]), std::sqrt(sums[1])};
  }
};

}  // namespace warpsolve::detail
