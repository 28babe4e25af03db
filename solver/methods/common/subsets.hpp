// What the methods share that take the rows a subset at a time. An iteration is a pass over all of them. Its
// misfit takes each row's residual at the x that its subset met, and the change in x stands in for the
// gradient, so that a run is seen to settle.
#pragma once

#include "solver/methods/common/proximal.hpp"

namespace warpsolve::detail {

template <class T>
struct SubsetPass {
  struct State : MethodState<T> {
    double change_squared;
  };

  State* state;
  const T* given_b;
  T *b, *r;  ///< In the subsets' order.
  T *x, *earlier_x;
  const int* order;
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD std::int64_t given_row(std::int64_t i) const {
    return order != nullptr ? order[i] : i;
  }
  [[nodiscard]] WARPSOLVE_HD T moved(const State& s, std::int64_t j, T next, T old) const {
    return finite_or(clamp_to_bounds(next, j, s.terms, arrays), old);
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

  struct Change : Summing<1> {};
  WARPSOLVE_HD void element(Change, const State&, std::int64_t j, Sums<1>& sums) const {
    sums[0] += squared_magnitude(x[j] - earlier_x[j]);
    earlier_x[j] = x[j];
  }
  WARPSOLVE_HD void then(Change, State& s, const Sums<1>& sums) const { s.change_squared = sums[0]; }

  struct Misfit : Summing<1> {};
  WARPSOLVE_HD void element(Misfit, const State&, std::int64_t i, Sums<1>& sums) const {
    sums[0] += arrays.weight(given_row(i)) * squared_magnitude(r[i]);
  }
  WARPSOLVE_HD void then(Misfit, State& s, const Sums<1>& sums) const {
    s.observe({sums[0], s.change_squared}, sums[0], 0);
  }

  static SubsetPass on(const Operands<T>& o) {
    return {o.template state<State>(), o.b,     o.row_vectors[0], o.row_vectors[1], o.x, o.column_vectors[0],
            o.subsets->order,          o.arrays};
  }
  static auto start(const Operands<T>& o) {
    return std::tuple(phase<Change>(on(o), o.cols()), phase<Gather>(on(o), o.rows()));
  }
  /// The method's rounds sum nothing, which would hold up each next one.
  template <class Method>
  static auto iteration(const Method& method, const Operands<T>& o) {
    return std::tuple(Rounds<Method>{method, static_cast<int>(o.subsets->each.size())},
                      phase<Change>(on(o), o.cols()), phase<Misfit>(on(o), o.rows()));
  }
};

}  // namespace warpsolve::detail
