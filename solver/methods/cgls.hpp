// CGLS: conjugate gradients on the normal equations, with r kept as a vector (Hestenes and Stiefel, "Methods
// of conjugate gradients for solving linear systems"). It forms its two products apart, since the variant
// that updates A^H r instead, and so fits one sweep, loses accuracy with the square of the condition number.
//
// Once s = A^H W r - damp^2 x is mostly rounding, it is no longer orthogonal to the last p, and the iteration
// would diverge. It stops there.
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

template <class T>
struct Cgls {
  using Real = RealOf<T>;
  struct State : MethodState<T> {
    double gamma;  ///< <s, M^-1 s>, where M^-1 is D^2 or an operator.
    double step, carry, p_squared, misfit, x_squared;
  };

  State* state;
  const T* old_r;  ///< b at the start, and r afterwards.
  T *r, *q;
  T *x, *p, *g, *gradient;
  T* z;  ///< M^-1 s if the preconditioner is an operator, and otherwise null.
  TermArrays<T> arrays;

  struct Direction : Summing<2> {};
  WARPSOLVE_HD void element(Direction, const State& s, std::int64_t j, Sums<2>& sums) const {
    const Real d = arrays.factor(j);
    const T next = (z != nullptr ? z[j] : d * (d * gradient[j])) + static_cast<Real>(s.carry) * p[j];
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
    s.x_squared = sums[1];
    if (z == nullptr) take_gamma(s, sums[0]);
  }

  /// g holds M^-1 s, and may not last until the next iteration.
  struct Precondition : Summing<1> {};
  WARPSOLVE_HD void element(Precondition, const State&, std::int64_t j, Sums<1>& sums) const {
    sums[0] += real_dot(gradient[j], g[j]);
    z[j] = g[j];
  }
  WARPSOLVE_HD void then(Precondition, State& s, const Sums<1>& sums) const {
    take_gamma(s, sums[0]);
    if (!(sums[0] >= 0)) s.stop(Outcome::broke_down);
  }

  static WARPSOLVE_HD void take_gamma(State& s, double gamma) {
    s.carry = s.monitor.starting ? 0 : gamma / s.gamma;
    s.gamma = gamma;
    s.learn_operator_norm();
    s.observe({s.misfit + s.terms.damp * s.terms.damp * s.x_squared, gamma}, s.misfit, s.x_squared);
  }

  struct Begin : Summing<1> {};
  WARPSOLVE_HD void element(Begin, const State&, std::int64_t j, Sums<1>&) const { p[j] = T{}; }
  WARPSOLVE_HD void then(Begin, State& s, const Sums<1>&) const { s.step = 1; }

  /// From q = A p, or A x at the start.
  [[nodiscard]] auto descend(const Operands<T>& o) const {
    return std::tuple(
        phase<Residual>(*this, o.rows()), o.multiply_adjoint(arrays.weights != nullptr ? q : r, g),
        phase<Update>(*this, o.cols()), o.precondition(gradient, g, phase<Precondition>(*this, o.cols())));
  }

  static Needs needs(const Recipe& recipe) { return {{2, recipe.applies_operator ? 4 : 3}}; }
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
            o.recipe.applies_operator ? v[3] : nullptr,
            o.arrays};
  }
  static auto start(const Operands<T>& o) {
    const Cgls m = on(o, o.b);
    return std::tuple_cat(std::tuple(phase<Begin>(m, o.cols()), o.multiply(m.x, m.q)), m.descend(o));
  }
  static auto iteration(const Operands<T>& o) {
    const Cgls m = on(o, o.row_vectors[0]);
    return std::tuple_cat(
        std::tuple(phase<Direction>(m, o.cols()), o.multiply(m.p, m.q), phase<Curvature>(m, o.rows())),
        m.descend(o));
  }
};

template <class T>
struct Variants<Method::cgls, T> : OneVariant<Cgls<T>> {};

}  // namespace warpsolve::detail
