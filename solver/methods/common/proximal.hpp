// The proximal maps of the l1 term, the bounds and the cones.
#pragma once

#include "kernels/cones/projection.hpp"
#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

/// Moves z towards zero by `amount`, keeping its phase.
template <class U>
WARPSOLVE_HD U shrink(U z, RealOf<U> amount) {
  if constexpr (is_complex<U>) {
    const auto size = static_cast<RealOf<U>>(std::sqrt(squared_magnitude(z)));
    return size <= amount ? U{} : ((size - amount) / size) * z;
  } else {
    return std::fabs(z) <= amount ? 0 : z - std::copysign(amount, z);
  }
}

/// U is T, or T in double. Complex values have no bounds.
template <class U, class T>
WARPSOLVE_HD U clamp_to_bounds(U z, [[maybe_unused]] std::int64_t j, [[maybe_unused]] const Terms& terms,
                               [[maybe_unused]] const TermArrays<T>& arrays) {
  if constexpr (is_complex<U>) {
    return z;
  } else {
    const auto lower =
        static_cast<U>(arrays.lower != nullptr ? arrays.lower[j] * terms.bound_scale : terms.lower);
    const auto upper =
        static_cast<U>(arrays.upper != nullptr ? arrays.upper[j] * terms.bound_scale : terms.upper);
    return z < lower ? lower : (z > upper ? upper : z);
  }
}

/// The proximal map of the l1 term and the bounds, for a step of that length.
template <class U, class T>
WARPSOLVE_HD U separable_map(U z, double step, std::int64_t j, const Terms& terms,
                             const TermArrays<T>& arrays) {
  if (terms.l1 > 0) z = shrink(z, static_cast<RealOf<U>>(step * arrays.l1(j, terms)));
  return clamp_to_bounds(z, j, terms, arrays);
}

/// In double, since the factor may be beyond the type's range.
template <class T>
WARPSOLVE_HD T scaled_by(double factor, T value) {
  return convert<T>(factor * convert<WideOf<T>>(value));
}

/// Calls the user's own map on z, which it leaves in the user's units.
template <class T, class OwnersState>
struct UsersProx {
  using State = OwnersState;
  State* state;
  T* z;

  struct ToUsersUnits : Summing<0> {};
  WARPSOLVE_HD void element(ToUsersUnits, const State& s, std::int64_t j, Sums<0>&) const {
    z[j] = scaled_by(1 / s.terms.bound_scale, z[j]);
  }
  [[nodiscard]] auto work(const Operands<T>& o) const {
    return std::tuple(phase<ToUsersUnits>(*this, o.cols()),
                      Apply<T>{o.prox, Direction::forward, {&state->done, z, z}});
  }
};

template <class U>
struct ProximalStep {
  U next;
  /// The step over its length, in the scaled unknowns. It is d g, unrounded, where nothing was in the way.
  U gradient;
  bool held;  ///< At a bound or at zero, where it would stay under a small change of g.
};

/// The step's length is omega d^2, which may be beyond the type's range though the step is not.
template <class U, class T>
WARPSOLVE_HD ProximalStep<U> proximal_step(U from, U g, RealOf<U> omega, RealOf<U> d, std::int64_t j,
                                           const Terms& terms, const TermArrays<T>& arrays) {
  const RealOf<U> reach = omega * d;
  const U free = from + reach * (d * g);
  const double l1 = arrays.l1(j, terms);
  const U next = clamp_to_bounds(l1 > 0 ? shrink(free, static_cast<RealOf<U>>(reach * (d * l1))) : free, j,
                                 terms, arrays);
  if (l1 == 0 && largest_part(next - free) == 0) return {next, d * g, false};
  const bool shrunk_freely = l1 > 0 && largest_part(next) > 0;
  return {next, (1 / reach) * (next - from), !shrunk_freely && largest_part(next - from) == 0};
}

/// Keeps a vector of the user's own scale within the bounds.
template <class T>
struct Clamp {
  using Totals = Sums<0>;
  T* x;
  Terms terms;
  TermArrays<T> arrays;

  WARPSOLVE_HD void element(std::int64_t j, Totals& /*sums*/) const {
    x[j] = clamp_to_bounds(x[j], j, terms, arrays);
  }
};

/// Projects a real z on the cones, in two phases over their pieces. The first is for long cones alone.
template <class T>
struct ConeProjection {
  const T* z;
  const ConePiece* pieces;
  double* squares;

  WARPSOLVE_HD void sum(std::int64_t k) const { squares[k] = tail_squares(pieces[k]); }

  /// Calls use(j, element j of the projection) for each of a piece's.
  template <class Use>
  WARPSOLVE_HD void project(std::int64_t k, Use use) const {
    const ConePiece piece = pieces[k];
    double tail = piece.piece_count == 0 ? tail_squares(piece) : 0;
    for (int other = 0; other < piece.piece_count; ++other) tail += squares[piece.first_piece + other];
    const auto [head, tail_factor] = cones::project_cone(z[piece.head], std::sqrt(tail));
    for (int j = piece.first; j < piece.last; ++j)
      use(j, static_cast<T>(j == piece.head ? head : tail_factor * z[j]));
  }

 private:
  [[nodiscard]] WARPSOLVE_HD double tail_squares(const ConePiece& piece) const {
    double sum = 0;
    for (int j = piece.first + (piece.first == piece.head ? 1 : 0); j < piece.last; ++j)
      sum += squared_magnitude(z[j]);
    return sum;
  }
};

/// The first of those phases, for any method with a member `cones`.
struct SumLongCones : Summing<0> {};

/// x = the projection of z.
template <class T>
struct IntoCones {
  using State = SweepScalars<T>;
  struct Project : Summing<0> {};

  State* state;
  ConeProjection<T> cones;
  T* x;

  WARPSOLVE_HD void element(SumLongCones, const State&, std::int64_t k, Sums<0>&) const { cones.sum(k); }
  WARPSOLVE_HD void element(Project, const State&, std::int64_t k, Sums<0>&) const {
    cones.project(k, [&](int j, T projected) { x[j] = projected; });
  }
};

}  // namespace warpsolve::detail
