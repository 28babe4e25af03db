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

  struct Ratio : Summing<1> {};
  WARPSOLVE_HD void element(Ratio, const State& s, std::int64_t i, Sums<1>& sums) const {
    const Real expected = s.scale() * real_part(q[i]);
    const Real count = real_part(pass.b[first_row + i]);
    sums[0] += squared_magnitude(count - expected);
    q[i] = make_scalar<T>(expected > 0 ? count / expected : 0, 0);
  }
  WARPSOLVE_HD void then(Ratio, State& s, const Sums<1>& sums) const { s.misfit += sums[0]; }

  struct Update : Summing<1> {};
  WARPSOLVE_HD void element(Update, const State& s, std::int64_t j, Sums<1>& sums) const {
    // The background falls geometrically, and subnormal numbers are slow on a CPU.
    constexpr auto least = static_cast<Real>(std::numeric_limits<Real>::min() / epsilon<T>);
    const Real gain = column_factors[j] > 0 ? column_factors[j] * (s.scale() * real_part(g[j])) : 1;
    const Real next = gain * real_part(pass.x[j]);
    pass.move(s, j, make_scalar<T>(next < least ? 0 : next, 0), pass.x[j], sums[0]);
  }
  WARPSOLVE_HD void then(Update, State& s, const Sums<1>& sums) const { s.change_squared += sums[0]; }

  struct Finish : Summing<1> {};
  WARPSOLVE_HD void element(Finish, const State&, std::int64_t, Sums<1>&) const {}
  WARPSOLVE_HD void then(Finish, State& s, const Sums<1>&) const { pass.finish(s); }

  [[nodiscard]] auto round(int k) const {
    const Subsets::One& subset = subsets->each[k];
    const OperatorFacts& facts = subset.matrix->facts();
    const Mlem m{
        state, pass, q, g, subsets, subset.first_row, static_cast<const Real*>(subset.column_factors)};
    return std::tuple(
        Apply<T>{subset.matrix, Direction::forward, {&state->done, pass.x, q}}, phase<Ratio>(m, facts.rows),
        Apply<T>{subset.matrix, Direction::adjoint, {&state->done, q, g}}, phase<Update>(m, facts.cols));
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{2, 1}}; }
  static auto start(const Operands<T>& o) { return SubsetPass<T>::start(o); }
  static auto iteration(const Operands<T>& o) {
    const Mlem m{o.template state<State>(), SubsetPass<T>::on(o), o.row_vectors[1], o.column_vectors[0],
                 o.subsets};
    return std::tuple(Rounds<Mlem>{m, static_cast<int>(o.subsets->each.size())}, phase<Finish>(m, 1));
  }
};

template <class T>
struct Variants<Method::mlem, T> : OneVariant<Mlem<T>> {};

}  // namespace warpsolve::detail
