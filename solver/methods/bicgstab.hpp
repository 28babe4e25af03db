// BiCGSTAB for a square A, preconditioned on the right so that r stays the true residual: van
// der Vorst, "Bi-CGSTAB: a fast and smoothly converging variant of Bi-CG". An iteration has two products. It
// can break down on any matrix, and on a singular one its answer is not the least-norm one.
#pragma once

#include "kernels/core/random.hpp"
#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

template <class T>
struct Bicgstab {
  using Wide = WideOf<T>;
  struct State : MethodState<T> {
    Wide rho, step, omega, carry;
  };
  static constexpr bool elementwise = true;

  State* state;
  const T* b;
  T *x, *r, *shadow, *p, *v, *t;
  T* y;  ///< What is multiplied next: p or r, preconditioned.
  TermArrays<T> arrays;

  struct Direction : Summing<0> {};
  WARPSOLVE_HD void element(Direction, const State& s, std::int64_t i, Sums<0>&) const {
    const T next = multiply_add(convert<T>(s.carry), p[i], r[i]);
    y[i] = arrays.jacobi(i, next);
    p[i] = next;
  }

  struct Projection : Summing<2> {};
  WARPSOLVE_HD void element(Projection, const State& s, std::int64_t i, Sums<2>& sums) const {
    add_dot(shadow[i], scaled(i, s.scale() * v[i]), sums);
  }
  WARPSOLVE_HD void then(Projection, State& s, const Sums<2>& sums) const {
    s.step = quotient(s.rho, make_scalar<Wide>(sums[0], sums[1]));
    if (!is_finite(convert<T>(s.step))) s.stop(Outcome::broke_down);
  }

  struct HalfStep : Summing<0> {};
  WARPSOLVE_HD void element(HalfStep, const State& s, std::int64_t i, Sums<0>&) const {
    y[i] = arrays.jacobi(i, advance(i, convert<T>(s.step), s.scale() * v[i]));
  }

  struct Smoothing : Summing<3> {};
  WARPSOLVE_HD void element(Smoothing, const State& s, std::int64_t i, Sums<3>& sums) const {
    const T image = scaled(i, s.scale() * t[i]);
    add_dot(image, scaled(i, r[i]), sums);
    sums[2] += squared_magnitude(image);
  }
  WARPSOLVE_HD void then(Smoothing, State& s, const Sums<3>& sums) const {
    s.omega = sums[2] > 0 ? make_scalar<Wide>(sums[0] / sums[2], sums[1] / sums[2]) : Wide{};
  }

  struct Update : Summing<6> {};
  WARPSOLVE_HD void element(Update, const State& s, std::int64_t i, Sums<6>& sums) const {
    const T omega = convert<T>(s.omega);
    const T image = s.scale() * v[i];
    const T next_p = p[i] - times(omega, image);
    sums[4] += squared_magnitude(scaled(i, p[i]));
    sums[5] += squared_magnitude(scaled(i, image));
    add_norms(i, advance(i, omega, s.scale() * t[i]), sums);
    p[i] = next_p;
  }
  WARPSOLVE_HD void then(Update, State& s, const Sums<6>& sums) const {
    const auto rho = make_scalar<Wide>(sums[0], sums[1]);
    s.carry = s.monitor.starting ? Wide{} : times(quotient(rho, s.rho), quotient(s.step, s.omega));
    s.rho = rho;
    s.condition.add_bounds(sums[5] / sums[4], sums[4] / sums[5]);
    s.observe({sums[2], not_formed}, sums[2], sums[3]);
    if (!s.done && (largest_part(rho) == 0 || !is_finite(convert<T>(s.carry)))) s.stop(Outcome::broke_down);
  }

  /// A restart draws its shadow vector, since r itself has just failed as one.
  struct Begin : Update {};
  WARPSOLVE_HD void element(Begin, const State& s, std::int64_t i, Sums<6>& sums) const {
    r[i] = b[i] - s.scale() * v[i];
    shadow[i] = s.monitor.restarts == 0 ? scaled(i, r[i]) : centred_at<T>(i, s.monitor.restarts);
    p[i] = T{};
    add_norms(i, r[i], sums);
  }

  /// Inner products are those of the equilibrated system.
  [[nodiscard]] WARPSOLVE_HD T scaled(std::int64_t i, T value) const {
    return arrays.row_factors != nullptr ? arrays.row_factors[i] * value : value;
  }
  /// Steps along y, whose image is given, and returns the new r.
  [[nodiscard]] WARPSOLVE_HD T advance(std::int64_t i, T step, T image) const {
    const T next = r[i] - times(step, image);
    x[i] = finite_or(multiply_add(step, y[i], x[i]), x[i]);
    return r[i] = next;
  }
  WARPSOLVE_HD void add_norms(std::int64_t i, T residual, Sums<6>& sums) const {
    const T seen = scaled(i, residual);
    add_dot(shadow[i], seen, sums);
    sums[2] += squared_magnitude(seen);
    sums[3] += squared_magnitude(x[i]);
  }
  static WARPSOLVE_HD Wide quotient(Wide a, Wide c) {
    const double inverse = 1 / largest_part(c);
    const Wide near_one = inverse * c;
    return (inverse / squared_magnitude(near_one)) * times(a, conjugate(near_one));
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{0, 6}}; }
  static Bicgstab on(const Operands<T>& o) {
    const auto& c = o.column_vectors;
    return {o.template state<State>(), o.b, o.x, c[0], c[1], c[2], c[3], c[4], c[5], o.arrays};
  }
  static auto start(const Operands<T>& o) {
    const Bicgstab m = on(o);
    return std::tuple(o.multiply(m.x, m.v), phase<Begin>(m, o.cols()));
  }
  static auto iteration(const Operands<T>& o) {
    const Bicgstab m = on(o);
    return std::tuple(phase<Direction>(m, o.cols()), o.precondition(m.p, m.y), o.multiply(m.y, m.v),
                      phase<Projection>(m, o.cols()), phase<HalfStep>(m, o.cols()), o.precondition(m.r, m.y),
                      o.multiply(m.y, m.t), phase<Smoothing>(m, o.cols()), phase<Update>(m, o.cols()));
  }
};

template <class T>
struct Variants<Method::bicgstab, T> : OneVariant<Bicgstab<T>> {};

}  // namespace warpsolve::detail
