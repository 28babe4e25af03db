// LSQR, which minimises |r| over the Krylov space: Paige and Saunders, "LSQR: an algorithm for sparse linear
// equations and sparse least squares". |r| falls at every iteration; |A^H r| need not.
#pragma once

#include "solver/methods/common/golub_kahan.hpp"
#include "solver/methods/common/kept_basis.hpp"

namespace warpsolve::detail {

template <class T>
struct LsqrSolution {
  using Real = RealOf<T>;
  static constexpr int directions = 1;
  static constexpr bool lags = false;

  Rotation q;  ///< Its length is rho.
  double rho_bar, phi_bar, theta;
  Real carry, step;

  WARPSOLVE_HD void begin(double alpha, double beta) {
    q.length = 1;
    rho_bar = alpha;
    phi_bar = beta;
  }

  WARPSOLVE_HD void take_beta(double beta) {
    carry = static_cast<Real>(theta / q.length);
    q = Rotation::of(rho_bar, beta);
    step = static_cast<Real>(q.c * phi_bar / q.length);
    phi_bar *= q.s;
  }

  template <class Elements>
  WARPSOLVE_HD void update(T v, Elements& elements) const {
    T& x = elements[1];
    T& w = elements[2];
    w = v - carry * w;
    x = finite_or(x + step * w, x);
  }

  WARPSOLVE_HD SquaredNorms take_alpha(double alpha, ConditionEstimate& condition) {
    condition.add_column(theta * theta, q.length * q.length);
    theta = q.s * alpha;
    rho_bar = -q.c * alpha;
    return {phi_bar * phi_bar, squared_magnitude(phi_bar * rho_bar)};
  }
};

template <class T>
struct Variants<Method::lsqr, T> {
  static auto choose(const Recipe& recipe, auto use) {
    return recipe.keeps_basis ? use(std::type_identity<KeptBasis<T>>{})
                              : GolubKahanVariants<T, LsqrSolution<T>>::choose(recipe, use);
  }
};

}  // namespace warpsolve::detail
