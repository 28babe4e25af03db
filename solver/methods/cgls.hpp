// CGLS: conjugate gradients on the normal equations, with r kept as a vector (Hestenes and Stiefel, "Methods
// of conjugate gradients for solving linear systems"). It forms its two products apart, since the variant
// that updates A^H r instead, and so fits one sweep, loses accuracy with the square of the condition number.
//
// Once s = A^H W r - damp^2 x is mostly rounding, it is no longer orthogonal to the last p, and the iteration
// would diverge. It stops there.
#pragma once

#include "solver/methods/operands.hpp"

namespace warpsolve::detail {

template <class T>
struct Cgls {
  using Real = RealOf<T>;
  struct State : MethodState<T> {
    double gamma;  ///< |D s|^2
    double step, carry, p_squared, misfit;
  };
  static constexpr int row_vectors = 2;
  static constexpr int column_vectors = 3;

  State* state;
  const T* old_r;  ///< b at the start, and r afterwards.
  T *r, *q;
  T *x, *p, *g, *gradient;
  TermArrays<T> arrays;

  struct Direction : Summing<2> {};
  WARPSOLVE_HD void element(Direction, const State& s, std::int64_t j, Sums<2>& sums) const {
    const Real d = arrays.factor(j);
    const T next = d * (d * gradient[j]) + static_cast<Real>(s.carry) * p[j];
    sums[0] += squared_magnitude(next);
    sums[1] += real_dot(next, gradient[j]);
    p[j] = next;
  }
  WARPSOLVE_HD void then(Direction, State& s, const Sums<2>& sums) const {
    s.p_squared = sums[0];
    if (!(std::fabs(sums[1] - s.gamma) < s.gamma / 4)) s.stop(Outcome::broke_down);
  }

  struct Curvature : SummingRows<1> {};
  WARPSOLVE_HD void element(Curvature, const State& s, std::int64_t i, Sums<1>& sums) const {
    sums[0] += arrays.weight(i) * squared_magnitude(s.scale() * q[i]);
  }
  WARPSOLVE_HD void then(Curvature, State& s, const Sums<1>& sums) const {
    const double step = s.gamma / (sums[0] + s.terms.damp * s.terms.damp * s.p_squared);
    s.condition.add_column(s.carry / s.step, 1 / step);
    s.step = step;
    if (!is_finite(static_cast<Real>(step))) s.stop(Outcome::broke_down);
  }

  /// With weights, it leaves W r in q.
  struct Residual : SummingRows<1> {};
  WARPSOLVE_HD void element(Residual, const State& s, std::int64_t i, Sums<1>& sums) const {
    const T next = old_r[i] - static_cast<Real>(s.step) * (s.scale() * q[i]);
    const Real weight = arrays.weight(i);
    sums[0] += weight * squared_magnitude(next);
    r[i] = next;
    if (arrays.weights != nullptr) q[i] = weight * next;
  }
  WARPSOLVE_HD void then(Residual, State& s, const Sums<1>& sums) const { s.misfit = sums[0]; }

  struct Update : Summing<2> {};
  WARPSOLVE_HD void element(Update, const State& s, std::int64_t j, Sums<2>& sums) const {
    const T next = finite_or(x[j] + static_cast<Real>(s.step) * p[j], x[j]);
    const T descent = s.scale() * g[j] - s.damp() * (s.damp() * next);
    sums[0] += squared_magnitude(arrays.factor(j) * descent);
    sums[1] += squared_magnitude(next);
    x[j] = next;
    gradient[j] = descent;
  }
  WARPSOLVE_HD void then(Update, State& s, const Sums<2>& sums) const {
    s.carry = s.monitor.starting ? 0 : sums[0] / s.gamma;
    s.gamma = sums[0];
    s.observe({s.misfit + s.terms.damp * s.terms.damp * sums[1], sums[0]}, s.misfit, sums[1]);
  }

  struct Begin : Summing<1> {};
  WARPSOLVE_HD void element(Begin, const State&, std::int64_t j, Sums<1>&) const { p[j] = T{}; }
  WARPSOLVE_HD void then(Begin, State& s, const Sums<1>&) const { s.step = 1; }

  [[nodiscard]] Multiply<T> adjoint() const { return {state, arrays.weights != nullptr ? q : r, g, 1}; }

  static Cgls on(const Operands<T>& o, const T* old_r) {
    const auto& v = o.column_vectors;
    return {o.template state<State>(),
            old_r,
            o.row_vectors[0],
            o.row_vectors[1],
            o.x,
            v[0],
            v[1],
            v[2],
            o.arrays};
  }
  static auto start(const Operands<T>& o) {
    const Cgls m = on(o, o.b);
    return std::tuple(stage<Begin>(m, o.cols), Multiply<T>{m.state, m.x, m.q, 0}, stage<Residual>(m, o.rows),
                      m.adjoint(), stage<Update>(m, o.cols));
  }
  static auto iteration(const Operands<T>& o) {
    const Cgls m = on(o, o.row_vectors[0]);
    return std::tuple(stage<Direction>(m, o.cols), Multiply<T>{m.state, m.p, m.q, 0},
                      stage<Curvature>(m, o.rows), stage<Residual>(m, o.rows), m.adjoint(),
                      stage<Update>(m, o.cols));
  }
};

}  // namespace warpsolve::detail
