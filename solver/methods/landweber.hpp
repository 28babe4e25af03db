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

#include "solver/methods/common/coupled_maps.hpp"

namespace warpsolve::detail {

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

/// With a proximal map that needs more than one element, and so passes of its own after the sweep.
template <class T, class Map>
struct CoupledLandweber {
  using State = GradientStep<T>::State;

  static Needs needs(const Recipe& recipe) { return {{0, first_dual_vector + 2 * recipe.variation_axes}}; }
  static auto start(const Operands<T>& o) { return Landweber<T, true>::start(o); }
  static auto iteration(const Operands<T>& o) {
    const GradientStep<T> sweep{o.template state<State>(), o.b, {o.column_vectors[0], o.spare}, o.arrays};
    return std::tuple_cat(std::tuple(sweep), Map::work(o));
  }
};

template <class T>
struct Variants<Method::landweber, T> {
  template <class Map>
  using Coupled = std::type_identity<CoupledLandweber<T, Map>>;

  static auto choose(const Recipe& recipe, auto use) {
    if constexpr (!is_complex<T>) {
      if (recipe.cones) return use(Coupled<ConeMap<T>>{});
    }
    if (recipe.variation_axes > 0) return use(Coupled<VariationMap<T>>{});
    if (recipe.prox) return use(Coupled<UsersMap<T>>{});
    return recipe.general ? use(std::type_identity<Landweber<T, true>>{})
                          : use(std::type_identity<Landweber<T, false>>{});
  }
};

}  // namespace warpsolve::detail
