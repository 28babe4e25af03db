// Landweber's proximal maps that need more than one element. The sweep leaves z = v + omega D^2 g, and a
// map's work() takes it from there to the end of the iteration.
#pragma once

#include "solver/methods/common/momentum.hpp"
#include "solver/methods/common/variation.hpp"

namespace warpsolve::detail {

/// An inexact map can leave a mode that momentum makes unstable, and restarts then only keep it circling. So
/// where a window of iterations has restarted and gained nothing, Nesterov's count is capped, ever lower. The
/// cap rises again while all goes well, and the mode may then grow from rounding with no restart to show it.
struct MomentumCap {
  static constexpr int window = 32;
  double cap;  ///< 0 for none.
  double longest;
  double steps_squared;
  double steps_squared_before;
  double least_steps_squared;
  double growths;

  WARPSOLVE_HD void apply(Stepping& stepping, std::int64_t iteration, double step_squared) {
    auto count = static_cast<double>(iteration - stepping.last_restart);
    if (cap > 0) count = std::fmin(count, cap);
    stepping.momentum = count / (count + 3);
    longest = std::fmax(longest, count);
    steps_squared += step_squared;
    if (iteration % window != 0) return;
    const bool circles = iteration > window && iteration - stepping.last_restart < window &&
                         steps_squared > 0.8 * steps_squared_before;
    cap = circles ? std::fmax(longest / 2, 1.0) : std::fmin(1.25 * cap, 1e9);
    const bool grows = iteration > window && steps_squared > 16 * least_steps_squared;
    if (grows) {
      cap = std::fmax(std::fmin(longest, window) / ++growths / 4, 1.0);
      stepping.momentum = 0;
    }
    if (grows || iteration == window || steps_squared < least_steps_squared)
      least_steps_squared = steps_squared;
    steps_squared_before = steps_squared;
    steps_squared = longest = 0;
  }
};

template <class T>
struct GradientStep {
  using Value = T;
  struct State : MethodState<T> {
    LandweberSums sums;
    MomentumCap momentum_cap;
  };
  using Totals = Sums<2>;
  using KeepsX = void;

  State* state;
  const T* b;
  std::array<T*, 2> vectors;  ///< v, z
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const {
    return {state, vectors[0], b, arrays.weights};
  }

  WARPSOLVE_HD void column(const State& s, std::int64_t j, T adjoint_product, std::array<T, 2>& elements,
                           Totals& sums) const {
    auto& [v, z] = elements;
    const RealOf<T> d = arrays.factor(j);
    const T g = -s.alpha * adjoint_product - s.damp() * (s.damp() * v);
    z = v + (static_cast<RealOf<T>>(s.stepping.omega) * d) * (d * g);
    sums[0] += squared_magnitude(v);
    sums[1] += squared_magnitude(d * g);
  }
  WARPSOLVE_HD void then(State& s, double misfit, const Totals& sums) const {
    s.sums = {misfit, sums[0], sums[1], 0, 0};
  }
};

/// The phase with which every map ends.
struct TakeStep : Summing<2> {};

template <class T>
struct CoupledMap {
  using State = GradientStep<T>::State;

  State* state;
  T *v, *x;

  static CoupledMap on(const Operands<T>& o) { return {o.template state<State>(), o.column_vectors[0], o.x}; }

  /// To find_next(), in a column that is scaled by d. Its loads and these can be in flight together.
  template <class FindNext>
  WARPSOLVE_HD void step(const State& s, std::int64_t j, RealOf<T> d, Sums<2>& sums,
                         FindNext find_next) const {
    T own_v = v[j];
    T own_x = x[j];
    const T next = find_next();
    const T gradient = (1 / (static_cast<RealOf<T>>(s.stepping.omega) * d)) * (next - own_v);
    sums[0] += squared_magnitude(gradient);
    sums[1] += real_dot(gradient, (1 / d) * accelerate(s.stepping, next, own_v, own_x));
    v[j] = own_v;
    x[j] = own_x;
  }
  WARPSOLVE_HD void then(TakeStep, State& s, const Sums<2>& sums) const {
    s.sums.step_squared = sums[0];
    s.sums.descent = sums[1];
    finish_landweber_iteration(s, s.sums);
  }
};

/// For real T.
template <class T>
struct ConeMap : CoupledMap<T> {
  using State = CoupledMap<T>::State;
  TermArrays<T> arrays;
  ConeProjection<T> cones;

  WARPSOLVE_HD void element(SumLongCones, const State&, std::int64_t k, Sums<0>&) const { cones.sum(k); }
  WARPSOLVE_HD void element(TakeStep, const State& s, std::int64_t k, Sums<2>& sums) const {
    cones.project(k, [&](int j, T next) { this->step(s, j, arrays.factor(j), sums, [=] { return next; }); });
  }

  static auto work(const Operands<T>& o) {
    const ConeMap map{CoupledMap<T>::on(o), o.arrays, {o.spare, o.arrays.pieces, o.piece_squares}};
    return std::tuple(phase<SumLongCones>(map, o.arrays.long_piece_count),
                      phase<TakeStep>(map, o.arrays.piece_count));
  }
};

template <class T>
struct UsersMap : CoupledMap<T> {
  using State = CoupledMap<T>::State;
  T* z;

  WARPSOLVE_HD void element(TakeStep, const State& s, std::int64_t j, Sums<2>& sums) const {
    this->step(s, j, 1, sums, [&] { return scaled_by(s.terms.bound_scale, z[j]); });
  }

  static auto work(const Operands<T>& o) {
    const UsersMap map{CoupledMap<T>::on(o), o.spare};
    return std::tuple(UsersProx<T, State>{map.state, map.z}.work(o), phase<TakeStep>(map, o.cols()));
  }
};

/// Steps on the dual of total variation, from one set of vectors to the other and back.
///
/// A few of them leave the dual behind x, and momentum then keeps the two circling for ever. So they look at
/// x(q) - beta x / 2, which has the same fixed point and also answers to x's velocity. With the whole of beta
/// x, that is the estimate sequence of Auslender and Teboulle's acceleration, which is slower.
template <class T, bool IsPlane>
struct DualSteps {
  using Real = RealOf<T>;
  using State = GradientStep<T>::State;

  State* state;
  const T* x;
  Variation<T, IsPlane> variation;
  std::array<T*, most_axes> next;

  /// Projected gradient steps converge up to 2.
  static constexpr double length = 1.9;

  struct Ascend : Summing<0> {};
  WARPSOLVE_HD void element(Ascend, const State& s, std::int64_t index, Sums<0>&) const {
    const auto j = static_cast<int>(index);
    const auto omega = static_cast<Real>(s.stepping.omega);
    const Real lag = static_cast<Real>(s.stepping.momentum) / 2;
    const auto dual = variation.ascend(
        j, static_cast<Real>(length) / (variation.squared_norm() * omega), s.terms.tv,
        [&](int at) { return std::array{variation.shifted(at, omega), x[at]}; },
        [&](int at, const std::array<T, 2>& loaded) {
          return separable_map(loaded[0], omega, at, s.terms, variation.arrays) - lag * loaded[1];
        });
    for (int axis = 0; axis < most_axes; ++axis) {
      if (variation.has_axis(axis)) next[axis][j] = dual[axis];
    }
  }

  [[nodiscard]] auto round(int k) const {
    DualSteps step = *this;
    const bool returns = k % 2 == 1;
    if (returns) std::swap(step.variation.q, step.next);
    return std::tuple(
        phase<Ascend>(step, std::int64_t{variation.image.extents[0]} * variation.image.strides[0], returns));
  }
  static Rounds<DualSteps> work(const Operands<T>& o) {
    const DualSteps steps{o.template state<State>(), o.x, variation_of<IsPlane>(o), dual_vectors(o, true)};
    return {steps, o.recipe.dual_steps};
  }
};

template <class T, bool IsPlane>
struct VariationSteps : CoupledMap<T> {
  using State = CoupledMap<T>::State;
  Variation<T, IsPlane> variation;
  /// The dual before its last step, if the stopping test is to see that step, or else nulls.
  std::array<T*, most_axes> earlier;

  WARPSOLVE_HD void element(TakeStep, const State& s, std::int64_t index, Sums<2>& sums) const {
    const auto j = static_cast<int>(index);
    this->step(s, j, 1, sums,
               [&] { return variation.primal(j, static_cast<RealOf<T>>(s.stepping.omega), s.terms); });
    for (int axis = 0; axis < most_axes; ++axis) {
      if (earlier[axis] != nullptr)
        sums[0] += variation.squared_norm() * squared_magnitude(variation.q[axis][j] - earlier[axis][j]);
    }
  }
  WARPSOLVE_HD void then(TakeStep phase, State& s, const Sums<2>& sums) const {
    CoupledMap<T>::then(phase, s, sums);
    if (s.stepping.nesterov) s.momentum_cap.apply(s.stepping, s.monitor.iteration, sums[0]);
  }

  static auto work(const Operands<T>& o) {
    const bool is_tested = o.recipe.dual_steps > few_dual_steps;
    const VariationSteps map{CoupledMap<T>::on(o), variation_of<IsPlane>(o),
                             is_tested ? dual_vectors(o, true) : std::array<T*, most_axes>{}};
    return when(IsPlane == (o.image.axes == 2), DualSteps<T, IsPlane>::work(o),
                phase<TakeStep>(map, o.cols()));
  }
};

template <class T>
struct VariationMap {
  static auto work(const Operands<T>& o) {
    return std::tuple(VariationSteps<T, true>::work(o), VariationSteps<T, false>::work(o));
  }
};

}  // namespace warpsolve::detail
