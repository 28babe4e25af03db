// One sweep that recomputes the norms of a solve from x, and changes nothing. Given a scaling D, the gradient
// and x are measured in the scaled unknowns, as D g and x / D.
#pragma once

#include "solver/methods/common/variation.hpp"

namespace warpsolve::detail {

struct Measurement {
  double misfit = 0;           ///< |b - A x|
  double residual = 0;         ///< With damping as rows.
  double normal_residual = 0;  ///< A NaN for an operator with no adjoint.
  double solution = 0;
  bool finite = true;       ///< No product gave a NaN or an infinity.
  double free_factors = 0;  ///< The norm of D over the unknowns that no bound or l1 term holds.
  double dual_residual =
      0;  ///< The part of `normal_residual` by which total variation's dual is not x's own.
};

template <class T>
struct Measure {
  using Value = T;
  using Wide = WideOf<T>;
  /// alpha is minus the matrix's scale, and beta is 1.
  struct State : SweepScalars<T> {
    Terms terms;
    double omega = 1;  ///< The length of the proximal step.
    double slack = 0;  ///< An unknown is held only if this change of its scaled gradient would not free it.
    Measurement norms;
    Measurement* result;

    WARPSOLVE_HD void record() const { *result = norms; }
  };
  using Totals = Sums<4>;

  State* state;
  const T* b;
  std::array<T*, 1> vectors;  ///< x
  TermArrays<T> arrays;
  T* z;  ///< The gradient step, where more phases measure a coupled map. With no adjoint, A x. Otherwise
         ///< null.
  double* piece_squares;
  T* gradient;  ///< May be null.

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const {
    return {state, vectors[0], b, arrays.weights};
  }

  WARPSOLVE_HD void column(const State& s, std::int64_t j, T adjoint_product, std::array<T, 1>& elements,
                           Totals& sums) const {
    const auto x = convert<Wide>(elements[0]);
    const Wide g = s.terms.scale * convert<Wide>(adjoint_product) - s.terms.damp * s.terms.damp * x;
    const double d = arrays.factor(j);
    const ProximalStep<Wide> step = proximal_step(x, g, s.omega, d, j, s.terms, arrays);
    if (gradient != nullptr) gradient[j] = convert<T>(g);
    if (z != nullptr) z[j] = convert<T>(x + (s.omega * d) * (d * g));
    sums[0] += squared_magnitude(step.gradient);
    sums[1] += squared_magnitude(x);
    sums[2] += squared_magnitude(x) / (d * d);
    sums[3] += step.held && stays_held(s, j, x, g) ? 0 : d * d;
  }
  [[nodiscard]] WARPSOLVE_HD bool stays_held(const State& s, std::int64_t j, Wide x, Wide g) const {
    const double d = arrays.factor(j);
    if (largest_part(g) == 0) g = convert<Wide>(s.slack / d);
    const Wide change = s.slack / d / largest_part(g) * g;
    return proximal_step(x, g + change, s.omega, d, j, s.terms, arrays).held &&
           proximal_step(x, g - change, s.omega, d, j, s.terms, arrays).held;
  }
  WARPSOLVE_HD void then(State& s, double t_squared, const Totals& sums) const {
    s.norms = {std::sqrt(t_squared), std::sqrt(t_squared + s.terms.damp * s.terms.damp * sums[1]),
               std::sqrt(sums[0]), std::sqrt(sums[2])};
    s.norms.free_factors = std::sqrt(sums[3]);
    s.norms.finite = is_finite(s.norms.residual + s.norms.normal_residual);
  }

  /// In place of the sweep, for a square operator with no adjoint.
  struct Residual : Summing<2> {};
  WARPSOLVE_HD void element(Residual, const State& s, std::int64_t i, Sums<2>& sums) const {
    sums[0] += squared_magnitude(combine(s, z[i], b != nullptr ? b[i] : T{}));
    sums[1] += squared_magnitude(vectors[0][i]);
  }
  WARPSOLVE_HD void then(Residual, State& s, const Sums<2>& sums) const {
    s.norms = {std::sqrt(sums[0]), std::sqrt(sums[0]), not_formed, std::sqrt(sums[1]), is_finite(sums[0]), 1};
  }

  [[nodiscard]] WARPSOLVE_HD ConeProjection<T> cones() const { return {z, arrays.pieces, piece_squares}; }
  WARPSOLVE_HD void element(SumLongCones, const State&, std::int64_t k, Sums<0>&) const { cones().sum(k); }

  struct ConeStep : Summing<1> {};
  WARPSOLVE_HD void element(ConeStep, const State&, std::int64_t k, Sums<1>& sums) const {
    cones().project(
        k, [&](int j, T next) { sums[0] += squared_magnitude((next - vectors[0][j]) / arrays.factor(j)); });
  }
  WARPSOLVE_HD void then(ConeStep, State& s, const Sums<1>& sums) const {
    s.norms.normal_residual = std::sqrt(sums[0]) / s.omega;
  }

  struct ProxStep : Summing<1> {};
  WARPSOLVE_HD void element(ProxStep, const State& s, std::int64_t j, Sums<1>& sums) const {
    sums[0] += squared_magnitude(scaled_by(s.terms.bound_scale, z[j]) - vectors[0][j]);
  }
  WARPSOLVE_HD void then(ProxStep, State& s, const Sums<1>& sums) const {
    then(ConeStep{}, s, sums);
    s.norms.finite = s.norms.finite && is_finite(sums[0]);
  }
};

/// x is the solution if, and only if, a step on it and one on some dual both go nowhere. This measures the
/// two steps, for the method's own dual, in the units of the gradient.
template <class T>
struct MeasureVariation {
  using State = Measure<T>::State;

  State* state;
  const T* x;
  Variation<T> variation;

  struct Steps : Summing<2> {};
  WARPSOLVE_HD void element(Steps, const State& s, std::int64_t index, Sums<2>& sums) const {
    const auto j = static_cast<int>(index);
    const auto omega = static_cast<RealOf<T>>(s.omega);
    sums[0] += squared_magnitude(variation.primal(j, omega, s.terms) - x[j]);
    const auto next = variation.ascend(
        j, 1 / (variation.squared_norm() * omega), s.terms.tv, [&](int at) { return x[at]; },
        [](int /*at*/, T value) { return value; });
    for (int axis = 0; axis < most_axes; ++axis) {
      if (variation.has_axis(axis)) sums[1] += squared_magnitude(next[axis] - variation.q[axis][j]);
    }
  }
  WARPSOLVE_HD void then(Steps, State& s, const Sums<2>& sums) const {
    s.norms.dual_residual = std::sqrt(variation.squared_norm() * sums[1]);
    s.norms.normal_residual = std::hypot(std::sqrt(sums[0]) / s.omega, s.norms.dual_residual);
  }
};

}  // namespace warpsolve::detail
