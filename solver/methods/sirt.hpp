// SIRT, and with subsets SART. For each subset in turn, with R and C the inverse sums of |A| over its rows
// and columns, and within the bounds:
//
//     x += C A^H R (b - A x)
//
// Without subsets it converges, to a solution of the problem that is weighted by R. With them, it ends in a
// cycle unless the system is consistent.
#pragma once

#include "solver/methods/common/subsets.hpp"

namespace warpsolve::detail {

template <class T>
struct Sirt {
  using Value = T;
  using Real = RealOf<T>;
  using State = SubsetPass<T>::State;
  using Totals = Sums<0>;

  State* state;
  SubsetPass<T> pass;
  std::array<T*, 1> vectors;  ///< x
  const Subsets* subsets;     ///< On the host.
  /// These are of one subset.
  Matrix* matrix = nullptr;
  RowOperation<T> rows{};
  const Real* column_factors = nullptr;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const { return rows; }
  WARPSOLVE_HD void column(const State& s, std::int64_t j, T adjoint_product, std::array<T, 1>& elements,
                           Totals& /*sums*/) const {
    T& x = elements[0];
    x = pass.moved(s, j, x - column_factors[j] * (s.alpha * adjoint_product), x);
  }

  [[nodiscard]] std::tuple<Sirt> round(int k) const {
    const Subsets::One& subset = subsets->each[k];
    const RowOperation<T> all{state, pass.x, pass.b, static_cast<const Real*>(subsets->row_factors), pass.r};
    return Sirt{state,
                pass,
                vectors,
                subsets,
                subset.matrix,
                all.from_row(subset.first_row),
                static_cast<const Real*>(subset.column_factors)};
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{2, 1}}; }
  static auto start(const Operands<T>& o) { return SubsetPass<T>::start(o); }
  static auto iteration(const Operands<T>& o) {
    return SubsetPass<T>::iteration(Sirt{o.template state<State>(), SubsetPass<T>::on(o), {o.x}, o.subsets},
                                    o);
  }
};

template <class T>
struct Variants<Method::sirt, T> : OneVariant<Sirt<T>> {};

}  // namespace warpsolve::detail
