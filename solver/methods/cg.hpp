// Conjugate gradients for a Hermitian definite A, with z = M^-1 r for a definite M: Hestenes and
// Stiefel, "Methods of conjugate gradients for solving linear systems". A curvature that is zero or changes
// sign shows that A is not definite.
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

template <class T>
struct Cg {
  using Real = RealOf<T>;
  struct State : MethodState<T> {
    double gamma;  ///< <r, z>
    double step, carry;
  };
  static constexpr bool elementwise = true;

  State* state;
  const T* b;
  T *x, *r, *p;
  T* q;  ///< A p, and before that z if the preconditioner is an operator.
  bool applies_operator;
  TermArrays<T> arrays;

  struct Precondition : Summing<1> {};
  WARPSOLVE_HD void element(Precondition, const State&, std::int64_t i, Sums<1>& sums) const {
    sums[0] += real_dot(r[i], q[i]);
  }
  WARPSOLVE_HD void then(Precondition, State& s, const Sums<1>& sums) const {
    s.carry = s.gamma != 0 ? sums[0] / s.gamma : 0;
    s.gamma = sums[0];
    if (s.carry < 0 || s.gamma == 0 || !is_finite(s.gamma)) s.stop(Outcome::broke_down);
  }

  struct Direction : Summing<0> {};
  WARPSOLVE_HD void element(Direction, const State& s, std::int64_t i, Sums<0>&) const {
    p[i] = (applies_operator ? q[i] : arrays.jacobi(i, r[i])) + static_cast<Real>(s.carry) * p[i];
  }

  struct Curvature : Summing<1> {};
  WARPSOLVE_HD void element(Curvature, const State& s, std::int64_t i, Sums<1>& sums) const {
    sums[0] += real_dot(p[i], s.scale() * q[i]);
  }
  WARPSOLVE_HD void then(Curvature, State& s, const Sums<1>& sums) const {
    const double step = s.gamma / sums[0];
    if (!is_finite(static_cast<Real>(step)) || step * s.step < 0) {
      s.stop(Outcome::broke_down);
      return;
    }
    s.condition.add_column(s.carry > 0 ? s.carry / std::fabs(s.step) : 0, 1 / std::fabs(step));
    s.step = step;
  }

  struct Update : Summing<3> {};
  WARPSOLVE_HD void element(Update, const State& s, std::int64_t i, Sums<3>& sums) const {
    const auto step = static_cast<Real>(s.step);
    keep(i, finite_or(x[i] + step * p[i], x[i]), r[i] - step * (s.scale() * q[i]), sums);
  }
  WARPSOLVE_HD void then(Update, State& s, const Sums<3>& sums) const {
    if (!applies_operator) {
      s.carry = s.monitor.starting ? 0 : sums[1] / s.gamma;
      s.gamma = sums[1];
    }
    s.observe({sums[0], not_formed}, sums[0], sums[2]);
  }

  struct Begin : Update {};
  WARPSOLVE_HD void element(Begin, const State& s, std::int64_t i, Sums<3>& sums) const {
    p[i] = T{};
    keep(i, x[i], b[i] - s.scale() * q[i], sums);
  }

  WARPSOLVE_HD void keep(std::int64_t i, T next_x, T next_r, Sums<3>& sums) const {
    sums[0] += arrays.row_weight(i) * squared_magnitude(next_r);
    sums[1] += real_dot(next_r, arrays.jacobi(i, next_r));
    sums[2] += squared_magnitude(next_x);
    x[i] = next_x;
    r[i] = next_r;
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{0, 3}}; }
  static Cg on(const Operands<T>& o) {
    const auto& v = o.column_vectors;
    return {o.template state<State>(), o.b, o.x, v[0], v[1], v[2], o.recipe.applies_operator, o.arrays};
  }
  static auto start(const Operands<T>& o) {
    const Cg m = on(o);
    return std::tuple(o.multiply(m.x, m.q), phase<Begin>(m, o.cols()));
  }
  static auto iteration(const Operands<T>& o) {
    const Cg m = on(o);
    return std::tuple(o.precondition(m.r, m.q, phase<Precondition>(m, o.cols())),
                      phase<Direction>(m, o.cols()), o.multiply(m.p, m.q), phase<Curvature>(m, o.cols()),
                      phase<Update>(m, o.cols()));
  }
};

template <class T>
struct Variants<Method::cg, T> : OneVariant<Cg<T>> {};

}  // namespace warpsolve::detail
