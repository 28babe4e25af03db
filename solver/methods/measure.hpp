// One sweep that recomputes the norms of a solve from x, and changes nothing. No method's scaling enters
// them.
#pragma once

#include "solver/methods/proximal.hpp"

namespace warpsolve::detail {

struct Measurement {
  double misfit = 0;    ///< |b - A x|
  double residual = 0;  ///< With damping as rows.
  double normal_residual = 0;
  double solution = 0;
};

template <class T>
struct Measure {
  using Value = T;
  using Wide = WideOf<T>;
  /// alpha is minus the matrix's scale, and beta is 1.
  struct State : SweepScalars<T> {
    Terms terms;
    double omega = 1;  ///< The length of the proximal step.
    Measurement norms;
  };
  using Totals = Sums<2>;

  State* state;
  const T* b;
  std::array<T*, 1> vectors;  ///< x
  TermArrays<T> arrays;
  T* z;  ///< Null unless there are cones, whose step is measured by two more stages.
  double* piece_squares;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const {
    return {state, vectors[0], b, arrays.weights};
  }

  WARPSOLVE_HD void column(const State& s, std::int64_t j, T adjoint_product, std::array<T, 1>& elements,
                           Totals& sums) const {
    const auto x = convert<Wide>(elements[0]);
    const Wide g = convert<Wide>(-s.alpha * adjoint_product) - s.terms.damp * s.terms.damp * x;
    const ProximalStep<Wide> step = proximal_step(x, g, s.omega, j, s.terms, arrays);
    if (z != nullptr) z[j] = convert<T>(step.next);
    sums[0] += squared_magnitude(step.gradient);
    sums[1] += squared_magnitude(x);
  }
  WARPSOLVE_HD void then(State& s, double t_squared, const Totals& sums) const {
    s.norms = {std::sqrt(t_squared), std::sqrt(t_squared + s.terms.damp * s.terms.damp * sums[1]),
               std::sqrt(sums[0]), std::sqrt(sums[1])};
  }

  [[nodiscard]] WARPSOLVE_HD ConeProjection<T> cones() const { return {z, arrays.pieces, piece_squares}; }
  WARPSOLVE_HD void element(SumLongCones, const State&, std::int64_t k, Sums<0>&) const { cones().sum(k); }

  struct ConeStep : Summing<1> {};
  WARPSOLVE_HD void element(ConeStep, const State&, std::int64_t k, Sums<1>& sums) const {
    cones().project(k, [&](int j, T next) { sums[0] += squared_magnitude(next - vectors[0][j]); });
  }
  WARPSOLVE_HD void then(ConeStep, State& s, const Sums<1>& sums) const {
    s.norms.normal_residual = std::sqrt(sums[0]) / s.omega;
  }
};

}  // namespace warpsolve::detail
