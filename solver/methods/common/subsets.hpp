// What the methods share that take the rows a subset at a time. An iteration is a pass over all of them. Its
// misfit is summed on the way, each row's at the x that its subset met, and the change in x stands in for the
// gradient, so that a run is seen to settle.
#pragma once

#include "solver/methods/common/proximal.hpp"

namespace warpsolve::detail {

template <class T>
struct SubsetPass {
  struct State : MethodState<T> {
    double change_squared;
    double misfit;
  };

  State* state;
  const T* given_b;
  T* b;  ///< In the subsets' order.
  T* x;
  const int* order;
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD std::int64_t given_row(std::int64_t i) const {
    return order != nullptr ? order[i] : i;
  }

  struct Gather : Summing<1> {};
  WARPSOLVE_HD void element(Gather, const State&, std::int64_t i, Sums<1>&) const {
    b[i] = given_b[given_row(i)];
  }
  WARPSOLVE_HD void then(Gather, State& s, const Sums<1>&) const {
    s.alpha = -s.scale();
    s.beta = 1;
    s.monitor.starting = false;
  }

  /// Moves an element of x to `next`, within the bounds.
  WARPSOLVE_HD void move(const State& s, std::int64_t j, T next, T& element, double& change_squared) const {
    next = clamp_to_bounds(next, j, s.terms, arrays);
    change_squared += squared_magnitude(next - element);
    element = finite_or(next, element);
  }

  static WARPSOLVE_HD void finish(State& s) {
    s.observe({s.misfit, s.change_squared}, s.misfit, 0);
    if (!is_finite(s.change_squared)) s.stop(Outcome::diverged);
    s.misfit = s.change_squared = 0;
  }

  static SubsetPass on(const Operands<T>& o) {
    return {o.template state<State>(), o.b, o.row_vectors[0], o.x, o.subsets->order, o.arrays};
  }
  static auto start(const Operands<T>& o) { return std::tuple(phase<Gather>(on(o), o.rows())); }
};

}  // namespace warpsolve::detail
