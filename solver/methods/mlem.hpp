// MLEM, and with subsets OSEM, for counts b and a real A with no negative entry. For each subset in turn:
//
//     x = x A^T (b / A x) / A^T 1
//
// It raises the Poisson likelihood, not the fit in least squares. The ratio is not linear, so the two
// products are formed apart.
#pragma once

#include "solver/methods/common/subsets.hpp"

namespace warpsolve::detail {

/// The driver refuses a complex T, of which this would use the real parts.
template <class T>
struct Mlem {
  using Real = RealOf<T>;
  using State = SubsetPass<T>::State;

  State* state;
  SubsetPass<T> pass;
  T *q, *g;
  const Subsets* subsets;  ///< On the host.
  /// These are of one subset.
  std::int64_t first_row = 0;
  const Real* column_factors = nullptr;

  struct Ratio : Summing<0> {};
  WARPSOLVE_HD void element(Ratio, const State& s, std::int64_t i, Sums<0>&) const {
    const Real expected = s.scale() * real_part(q[i]);
    const Real count = real_part(pass.b[first_row + i]);
    pass.r[first_row + i] = make_scalar<T>(count - expected, 0);
    q[i] = make_scalar<T>(expected > 0 ? count / expected : 0, 0);
  }

  struct Update : Summing<0> {};
  WARPSOLVE_HD void element(Update, const State& s, std::int64_t j, Sums<0>&) const {
    // The background falls geometrically, and subnormal numbers are slow on a CPU.
    constexpr auto least = static_cast<Real>(std::numeric_limits<Real>::min() / epsilon<T>);
    const T x = pass.x[j];
    const Real gain = column_factors[j] * (s.scale() * real_part(g[j]));
    const Real next = (column_factors[j] > 0 ? gain : 1) * real_part(x);
    pass.x[j] = pass.moved(s, j, make_scalar<T>(next < least ? 0 : next, 0), x);
  }

  [[nodiscard]] auto round(int k) const {
    const Subsets::One& subset = subsets->each[k];
    const OperatorFacts& facts = subset.matrix->facts();
    const Mlem m{
        state, pass, q, g, subsets, subset.first_row, static_cast<const Real*>(subset.column_factors)};
    return std::tuple(
        Apply<T>{subset.matrix, Direction::forward, {&state->done, pass.x, q}}, phase<Ratio>(m, facts.rows),
        Apply<T>{subset.matrix, Direction::adjoint, {&state->done, q, g}}, phase<Update>(m, facts.cols));
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{3, 2}}; }
  static auto start(const Operands<T>& o) { return SubsetPass<T>::start(o); }
  static auto iteration(const Operands<T>& o) {
    return SubsetPass<T>::iteration(Mlem{o.template state<State>(), SubsetPass<T>::on(o), o.row_vectors[2],
                                         o.column_vectors[1], o.subsets},
                                    o);
  }
};

template <class T>
struct Variants<Method::mlem, T> : OneVariant<Mlem<T>> {};

}  // namespace warpsolve::detail
