// Conjugate gradients for a Hermitian definite A, with z = r or Jacobi's z = r / |diag A|: Hestenes and
// Stiefel, "Methods of conjugate gradients for solving linear systems". A curvature that is zero or changes
// sign shows that A is not definite.
#pragma once

#include "solver/methods/operands.hpp"

namespace warpsolve::detail {

template <class T>
struct Cg {
  using Real = RealOf<T>;
  struct State : MethodState<T> {
    double gamma;  ///< <r, z>
    double step, carry;
  };
  static constexpr int row_vectors = 0;
  static constexpr int column_vectors = 3;
  static constexpr bool square = true;  ///< Gives it a resident kernel on the GPU.

  State* state;
  const T* b;
  T *x, *r, *p, *q;
  TermArrays<T> arrays;

  struct Direction : Summing<0> {};
  WARPSOLVE_HD void element(Direction, const State& s, std::int64_t i, Sums<0>&) const {
    p[i] = arrays.jacobi(i, r[i]) + static_cast<Real>(s.carry) * p[i];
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
    s.carry = s.monitor.starting ? 0 : sums[1] / s.gamma;
    s.gamma = sums[1];
    s.observe({sums[0], not_formed}, sums[0], sums[2]);
  }

  struct Begin : Update {};
  WARPSOLVE_HD void element(Begin, const State& s, std::int64_t i, Sums<3>& sums) const {
    p[i] = T{};
    keep(i, x[i], b[i] - s.scale() * q[i], sums);
  }

  WARPSOLVE_HD void keep(std::int64_t i, T next_x, T next_r, Sums<3>& sums) const {
    sums[0] += squared_magnitude(next_r);
    sums[1] += real_dot(next_r, arrays.jacobi(i, next_r));
    sums[2] += squared_magnitude(next_x);
    x[i] = next_x;
    r[i] = next_r;
  }

  static Cg on(const Operands<T>& o) {
    const auto& v = o.column_vectors;
    return {o.template state<State>(), o.b, o.x, v[0], v[1], v[2], o.arrays};
  }
  static auto start(const Operands<T>& o) {
    const Cg m = on(o);
    return std::tuple(Multiply<T>{m.state, m.x, m.q, 0}, stage<Begin>(m, o.cols));
  }
  static auto iteration(const Operands<T>& o) {
    const Cg m = on(o);
    return std::tuple(stage<Direction>(m, o.cols), Multiply<T>{m.state, m.p, m.q, 0},
                      stage<Curvature>(m, o.cols), stage<Update>(m, o.cols));
  }
};

}  // namespace warpsolve::detail
