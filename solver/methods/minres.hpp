// MINRES for a Hermitian A, which may be indefinite or singular: Paige and Saunders, "Solution of sparse
// indefinite systems of linear equations". A preconditioner must be definite, and |r| is then least in its
// norm.
//
//     beta+ v+ = A p - alpha v - beta v-,  with p = M^-1 v        gamma d = p - delta d- - epsilon d--
//
// An iteration learns |A r| of the iterate before it. Where that one already solves the least-squares
// problem, the next step would only run off along the null space, and so is held back. For that reason each
// step is taken at the start of the next iteration, or by Settle.
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

template <class T>
struct Minres {
  using Real = RealOf<T>;
  struct State : MethodState<T> {
    double sign;    ///< Of the preconditioner.
    double length;  ///< Of the stored v, in the preconditioner's norm.
    double diagonal, cosine, sine, delta_bar, epsilon, phi_bar;
    double d_squared, d_overlap, older_d_squared;  ///< For the last two directions, in that norm.
    double x_squared, r_squared, v_squared, r_dot_v;
    Real to_p, from_v, from_older_v;
    Real from_p, from_d, from_older_d, step;
    Real keep_r, r_from_v;
    bool held;
  };
  static constexpr bool elementwise = true;

  State* state;
  const T* b;
  T *x, *v, *older_v, *p, *q, *d, *older_d;
  T* r;  ///< Null without a preconditioner, when phi_bar is its norm.
  T* z;  ///< M^-1 v if the preconditioner is an operator, and otherwise null.
  TermArrays<T> arrays;

  struct Advance : Summing<2> {};
  WARPSOLVE_HD void element(Advance, const State& s, std::int64_t i, Sums<2>& sums) const {
    const T direction = next_direction(s, i);
    const T next_x = finite_or(x[i] + s.step * direction, x[i]);
    const T last_d = d[i];
    const T next_p = s.to_p * (z != nullptr ? z[i] : arrays.jacobi(i, v[i]));
    if (r != nullptr)
      sums[1] += arrays.row_weight(i) * squared_magnitude(r[i] = s.keep_r * r[i] + s.r_from_v * v[i]);
    sums[0] += squared_magnitude(next_x);
    x[i] = next_x;
    older_d[i] = last_d;
    d[i] = direction;
    p[i] = next_p;
  }
  WARPSOLVE_HD void then(Advance, State& s, const Sums<2>& sums) const {
    s.x_squared = sums[0];
    s.r_squared = r != nullptr ? sums[1] : s.phi_bar * s.phi_bar;
    s.step = 0;
  }

  struct Project : Summing<1> {};
  WARPSOLVE_HD void element(Project, const State& s, std::int64_t i, Sums<1>& sums) const {
    sums[0] += real_dot(p[i], image(s, i));
  }
  WARPSOLVE_HD void then(Project, State& s, const Sums<1>& sums) const {
    s.diagonal = sums[0] / s.terms.unit / s.terms.unit;
    s.from_v = static_cast<Real>(s.terms.unit * s.diagonal / s.length);
  }

  struct Lanczos : Summing<3> {};
  WARPSOLVE_HD void element(Lanczos, const State& s, std::int64_t i, Sums<3>& sums) const {
    const T last = v[i];
    const T next = image(s, i) - s.from_v * last;
    add_norms(i, next, sums);
    older_v[i] = last;
    v[i] = next;
  }
  WARPSOLVE_HD void then(Lanczos, State& s, const Sums<3>& sums) const {
    s.v_squared = sums[1];
    s.r_dot_v = sums[2];
    if (z == nullptr) take_length(s, sums[0]);
  }

  /// q holds M^-1 v, and may not last until the next iteration.
  struct Precondition : Summing<1> {};
  WARPSOLVE_HD void element(Precondition, const State&, std::int64_t i, Sums<1>& sums) const {
    sums[0] += real_dot(v[i], q[i]);
    z[i] = q[i];
  }
  WARPSOLVE_HD void then(Precondition, State& s, const Sums<1>& sums) const { take_length(s, sums[0]); }

  struct Begin : Lanczos {};
  WARPSOLVE_HD void element(Begin, const State& s, std::int64_t i, Sums<3>& sums) const {
    v[i] = b[i] - s.scale() * q[i];
    older_v[i] = p[i] = d[i] = older_d[i] = T{};
    if (r != nullptr) r[i] = v[i];
    add_norms(i, v[i], sums);
  }

  struct Settle {
    using Totals = Sums<1>;
    Minres method;

    WARPSOLVE_HD void element(std::int64_t i, Totals& /*sums*/) const {
      const State& s = *method.state;
      if (!s.held) method.x[i] = finite_or(method.x[i] + s.step * method.next_direction(s, i), method.x[i]);
    }
    WARPSOLVE_HD void then(const Totals& /*sums*/) const {
      if (!method.state->held) method.state->step = 0;
    }
  };

  [[nodiscard]] WARPSOLVE_HD T image(const State& s, std::int64_t i) const {
    return s.scale() * q[i] - s.from_older_v * older_v[i];
  }
  [[nodiscard]] WARPSOLVE_HD T next_direction(const State& s, std::int64_t i) const {
    return s.from_p * p[i] - s.from_d * d[i] - s.from_older_d * older_d[i];
  }
  WARPSOLVE_HD void add_norms(std::int64_t i, T next, Sums<3>& sums) const {
    sums[0] += real_dot(next, arrays.jacobi(i, next));
    const double weight = arrays.row_weight(i);
    sums[1] += weight * squared_magnitude(next);
    if (r != nullptr) sums[2] += weight * real_dot(r[i], next);
  }

  /// Ends a start or an iteration, given <v, M^-1 v>.
  WARPSOLVE_HD void take_length(State& s, double squared) const {
    if (s.monitor.starting) s.sign = squared < 0 ? -1 : 1;
    const double length = std::sqrt(s.sign * squared);
    if (!is_finite(length) || (length == 0 && s.v_squared > 0)) return s.stop(Outcome::broke_down);
    const double older_length = s.length;
    s.length = length;
    s.to_p = static_cast<Real>(length > 0 ? s.sign * s.terms.unit / length : 0);
    if (!s.monitor.starting) {
      s.from_older_v = static_cast<Real>(length / older_length);
      return rotate(s, length / s.terms.unit);
    }
    s.cosine = -1;
    s.phi_bar = length;
    s.keep_r = 1;
    s.observe({s.v_squared, not_formed}, s.v_squared, 0);
  }

  /// Extends the QR factorisation of the tridiagonal matrix by a column, whose last entry is beta.
  WARPSOLVE_HD void rotate(State& s, double beta) const {
    const double epsilon = s.epsilon;
    const double delta = s.cosine * s.delta_bar + s.sine * s.diagonal;
    const double gamma_bar = s.sine * s.delta_bar - s.cosine * s.diagonal;
    s.epsilon = s.sine * beta;
    s.delta_bar = -s.cosine * beta;
    const double gamma_squared = gamma_bar * gamma_bar + beta * beta;
    s.condition.add_bounds(epsilon * epsilon + delta * delta + gamma_squared, 0);
    s.learn_operator_norm();
    const double gain_squared = gamma_bar * gamma_bar + s.delta_bar * s.delta_bar;  // |A r|^2 / |r|^2
    const bool null = is_null(s, gain_squared, s.cosine * gamma_bar);
    s.held = null || s.monitor.meets_normal_goal(gain_squared);

    const double inverse = gamma_squared > 0 ? 1 / std::sqrt(gamma_squared) : 0;
    s.cosine = gamma_bar * inverse;
    s.sine = beta * inverse;
    s.from_p = static_cast<Real>(inverse);
    s.from_d = static_cast<Real>(delta * inverse);
    s.from_older_d = static_cast<Real>(epsilon * inverse);
    s.step = static_cast<Real>(s.cosine * s.phi_bar / s.terms.unit);
    s.phi_bar *= s.sine;
    bound_inverse(s, delta * inverse, epsilon * inverse, inverse);

    const double keep = s.sine * s.sine;
    const double from_v = s.length > 0 ? -s.phi_bar * s.cosine / s.length : 0;
    s.keep_r = static_cast<Real>(keep);
    s.r_from_v = static_cast<Real>(from_v);
    const double next_squared =
        r == nullptr ? s.phi_bar * s.phi_bar
                     : std::fmax(0.0, keep * keep * s.r_squared + 2 * keep * from_v * s.r_dot_v +
                                          from_v * from_v * s.v_squared);
    const double r_squared = s.held ? s.r_squared : next_squared;
    s.observe({r_squared, gain_squared * r_squared}, r_squared, s.x_squared);
    if (null && s.monitor.outcome != Outcome::limit_reached) s.stop(Outcome::broke_down);
  }

  /// Whether rounding could make r a null vector. Its Rayleigh quotient goes with the square of |A r| / |r|,
  /// which therefore falls only to the root of epsilon before the iteration begins to invert rounding errors.
  static WARPSOLVE_HD bool is_null(const State& s, double gain_squared, double rayleigh_quotient) {
    constexpr double rounding = 16 * epsilon<T>;
    const double squared = s.monitor.operator_squared;
    return gain_squared <= rounding * squared &&
           rayleigh_quotient * rayleigh_quotient <= rounding * rounding * squared;
  }

  /// The directions are the columns of V times the triangle's inverse, whose norm is at least each one's.
  static WARPSOLVE_HD void bound_inverse(State& s, double from_d, double from_older, double from_p) {
    const double squared = from_p * from_p + from_d * from_d * s.d_squared +
                           2 * from_d * from_older * s.d_overlap +
                           from_older * from_older * s.older_d_squared;
    s.d_overlap = -from_d * s.d_squared - from_older * s.d_overlap;
    s.older_d_squared = s.d_squared;
    s.d_squared = squared;
    if (!s.held) s.condition.add_bounds(0, squared);
  }

  static Needs needs(const Recipe& recipe) {
    return {{0, recipe.applies_operator ? 8 : (recipe.jacobi ? 7 : 6)}};
  }
  static Minres on(const Operands<T>& o) {
    const auto& c = o.column_vectors;
    return {o.template state<State>(),
            o.b,
            o.x,
            c[0],
            c[1],
            c[2],
            c[3],
            c[4],
            c[5],
            o.recipe.applies_operator || o.recipe.jacobi ? c[6] : nullptr,
            o.recipe.applies_operator ? c[7] : nullptr,
            o.arrays};
  }
  static auto start(const Operands<T>& o) {
    const Minres m = on(o);
    return std::tuple(o.multiply(m.x, m.q), phase<Begin>(m, o.cols()),
                      o.precondition(m.v, m.q, phase<Precondition>(m, o.cols())));
  }
  static auto iteration(const Operands<T>& o) {
    const Minres m = on(o);
    return std::tuple(phase<Advance>(m, o.cols()), o.multiply(m.p, m.q), phase<Project>(m, o.cols()),
                      phase<Lanczos>(m, o.cols()),
                      o.precondition(m.v, m.q, phase<Precondition>(m, o.cols())));
  }
  static void settle(auto& executor, const Operands<T>& o) { executor.each(o.cols(), Settle{on(o)}); }
};

template <class T>
struct Variants<Method::minres, T> : OneVariant<Minres<T>> {};

}  // namespace warpsolve::detail
