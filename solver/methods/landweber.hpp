// Accelerated Landweber iteration, which is FISTA where there is a proximal map. With g = A^H W (b - A v) -
// damp^2 v:
//
//     x+ = prox(v + omega D^2 g)        v = x+ + beta (x+ - x)
//
// beta is a constant, or Nesterov's k / (k + 3) with the gradient restart of O'Donoghue and Candes, "Adaptive
// restart for accelerated gradient schemes". The restart test is a sum over all columns, so it takes effect
// one iteration late rather than costing a second pass. With Nesterov's beta, omega |A D|^2 must stay under
// 4/3.
//
// The norms seen here are those at v. A stable step from v can only shrink them, but the caller confirms
// every outcome on x.
#pragma once

#include "solver/methods/common/proximal.hpp"

namespace warpsolve::detail {

struct LandweberSums {
  double misfit;
  double v_squared;
  double scaled_g_squared;  ///< |D g|^2
  double step_squared;      ///< Of the proximal step over its length, which stands for D g.
  double descent;           ///< That step's inner product with x+ - x.
};

template <class T>
WARPSOLVE_HD void finish_landweber_iteration(MethodState<T>& s, const LandweberSums& sums) {
  const double r2 = sums.misfit + s.terms.damp * s.terms.damp * sums.v_squared;
  s.observe({r2, sums.step_squared}, sums.misfit, 0);
  if (!is_finite(sums.step_squared + sums.descent)) s.stop(Outcome::diverged);

  // |D g| / |r| is a lower bound on |A D|, and an unstable mode soon makes it a sharp one.
  Stepping& c = s.stepping;
  const double g2 = sums.scaled_g_squared;
  const bool step_too_long = c.adapts && c.omega * g2 > r2 && r2 > 0 && is_finite(g2);
  if (step_too_long) {
    c.omega = r2 / (step_margin * g2);
    c.was_reduced = true;
  }
  if (c.nesterov) {
    if (sums.descent < 0 || step_too_long) c.last_restart = s.monitor.iteration;
    const auto k = static_cast<RealOf<T>>(s.monitor.iteration - c.last_restart);
    c.momentum = k / (k + 3);
  }
}

/// Takes the step to `next`, and returns x+ - x.
template <class T>
WARPSOLVE_HD T accelerate(const Stepping& stepping, T next, T& v, T& x) {
  const T change = next - x;
  v = next + static_cast<RealOf<T>>(stepping.momentum) * change;
  if (is_finite(next)) x = next;  // A diverging run keeps a finite x, and shows in the sums.
  return change;
}

/// Unless it is General, there are no weights, damping, scaling, l1 or bounds.
template <class T, bool General>
struct Landweber {
  using Value = T;
  using Real = RealOf<T>;
  using State = MethodState<T>;
  using Totals = Sums<General ? 4 : 2>;

  State* state;
  const T* b;
  std::array<T*, 2> vectors;  ///< v, x
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const {
    return {state, vectors[0], b, General ? arrays.weights : nullptr};
  }

  WARPSOLVE_HD void column(const State& s, [[maybe_unused]] std::int64_t j, T adjoint_product,
                           std::array<T, 2>& elements, Totals& sums) const {
    auto& [v, x] = elements;
    const auto omega = static_cast<Real>(s.stepping.omega);
    T g = -s.alpha * adjoint_product;
    ProximalStep<T> step{v + omega * g, g, false};
    const Real d = General ? arrays.factor(j) : 1;
    if constexpr (General) {
      g = g - s.damp() * (s.damp() * v);
      step = proximal_step(v, g, omega, d, j, s.terms, arrays);
      sums[2] += squared_magnitude(v);
      sums[3] += squared_magnitude(d * g);
    }
    sums[0] += squared_magnitude(step.gradient);
    sums[1] += real_dot(step.gradient, (1 / d) * accelerate(s.stepping, step.next, v, x));
  }

  WARPSOLVE_HD void then(State& s, double misfit, const Totals& sums) const {
    if constexpr (General) {
      finish_landweber_iteration(s, {misfit, sums[2], sums[3], sums[0], sums[1]});
    } else {
      finish_landweber_iteration(s, {misfit, 0, sums[0], sums[0], sums[1]});
    }
  }

  struct Begin : Summing<1> {};
  WARPSOLVE_HD void element(Begin, const State&, std::int64_t j, Sums<1>&) const {
    vectors[0][j] = vectors[1][j];
  }
  WARPSOLVE_HD void then(Begin, State& s, const Sums<1>&) const {
    s.alpha = -s.scale();
    s.beta = 1;
    s.monitor.starting = false;
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{0, 1}}; }
  static Landweber on(const Operands<T>& o) {
    return {o.template state<State>(), o.b, {o.column_vectors[0], o.x}, o.arrays};
  }
  static auto start(const Operands<T>& o) { return std::tuple(phase<Begin>(on(o), o.cols())); }
  static auto iteration(const Operands<T>& o) { return std::tuple(on(o)); }
};

/// Within cones, for real T. Projection needs each cone's norm, so the sweep leaves z = v + omega D^2 g, and
/// a phase over the cones projects it and makes the update.
template <class T>
struct ConeLandweber {
  using Value = T;
  struct State : MethodState<T> {
    LandweberSums sums;
  };
  using Totals = Sums<2>;

  State* state;
  const T* b;
  std::array<T*, 2> vectors;  ///< v, z
  T* x;
  TermArrays<T> arrays;
  ConeProjection<T> cones;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const {
    return {state, vectors[0], b, arrays.weights};
  }

  WARPSOLVE_HD void column(const State& s, std::int64_t j, T adjoint_product, std::array<T, 2>& elements,
                           Totals& sums) const {
    auto& [v, z] = elements;
    const T g = -s.alpha * adjoint_product - s.damp() * (s.damp() * v);
    z = v + reach(s, j) * (arrays.factor(j) * g);
    sums[0] += squared_magnitude(v);
    sums[1] += squared_magnitude(arrays.factor(j) * g);
  }
  WARPSOLVE_HD void then(State& s, double misfit, const Totals& sums) const {
    s.sums = {misfit, sums[0], sums[1], 0, 0};
  }

  WARPSOLVE_HD void element(SumLongCones, const State&, std::int64_t k, Sums<0>&) const { cones.sum(k); }

  struct Update : Summing<2> {};
  WARPSOLVE_HD void element(Update, const State& s, std::int64_t k, Sums<2>& sums) const {
    cones.project(k, [&](int j, T next) {
      const T gradient = (next - vectors[0][j]) / reach(s, j);
      sums[0] += squared_magnitude(gradient);
      sums[1] += real_dot(gradient, accelerate(s.stepping, next, vectors[0][j], x[j]) / arrays.factor(j));
    });
  }
  WARPSOLVE_HD void then(Update, State& s, const Sums<2>& sums) const {
    s.sums.step_squared = sums[0];
    s.sums.descent = sums[1];
    finish_landweber_iteration(s, s.sums);
  }

  [[nodiscard]] WARPSOLVE_HD T reach(const State& s, std::int64_t j) const {
    return static_cast<T>(s.stepping.omega) * arrays.factor(j);
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{0, 1}}; }
  static auto start(const Operands<T>& o) { return Landweber<T, true>::start(o); }
  static auto iteration(const Operands<T>& o) {
    T* const z = o.spare;
    const ConeLandweber method{o.template state<State>(),
                               o.b,
                               {o.column_vectors[0], z},
                               o.x,
                               o.arrays,
                               {z, o.arrays.pieces, o.piece_squares}};
    return std::tuple(method, phase<SumLongCones>(method, o.arrays.long_piece_count),
                      phase<Update>(method, o.arrays.piece_count));
  }
};

template <class T>
struct Variants<Method::landweber, T> {
  static auto choose(const Recipe& recipe, auto use) {
    if constexpr (!is_complex<T>) {
      if (recipe.cones) return use(std::type_identity<ConeLandweber<T>>{});
    }
    return recipe.general ? use(std::type_identity<Landweber<T, true>>{})
                          : use(std::type_identity<Landweber<T, false>>{});
  }
};

}  // namespace warpsolve::detail
