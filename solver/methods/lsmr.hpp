// LSMR, which minimises |A^H r| over the Krylov space: Fong and Saunders, "LSMR: an iterative algorithm for
// sparse least-squares problems". Both norms fall at every iteration.
//
// The step along h_bar depends on the next alpha, which is a sum over the pass that forms h_bar. So each pass
// takes the step that the last one left, and Settle takes the final one.
#pragma once

#include "solver/methods/common/golub_kahan.hpp"

namespace warpsolve::detail {

template <class T>
struct LsmrSolution {
  using Real = RealOf<T>;
  static constexpr int directions = 2;
  static constexpr bool lags = true;

  Rotation p, p_bar;  ///< Their lengths are rho and rho_bar.
  double alpha_bar, theta, theta_bar, zeta, zeta_bar;
  double beta_ddot, beta_dot, rho_dot, tau_tilde, theta_tilde;  ///< For |r| alone.
  Real carry, carry_bar, step;

  WARPSOLVE_HD void begin(double alpha, double beta) {
    p = p_bar = {1, 1, 0};
    alpha_bar = alpha;
    zeta_bar = alpha * beta;
    beta_ddot = beta;
    rho_dot = 1;
  }

  WARPSOLVE_HD void take_beta(double beta) {
    const double old_inverse = 1 / p.length;
    p = Rotation::of(alpha_bar, beta);
    theta_bar = p_bar.s * p.length;
    carry = static_cast<Real>(theta * old_inverse);
    carry_bar = static_cast<Real>(theta_bar * p.length * old_inverse / p_bar.length);
  }

  template <class Elements>
  WARPSOLVE_HD void update(T v, Elements& elements) const {
    T& x = elements[1];
    T& h = elements[2];
    T& h_bar = elements[3];
    x = finite_or(x + step * h_bar, x);
    h = v - carry * h;
    h_bar = h - carry_bar * h_bar;
  }

  WARPSOLVE_HD SquaredNorms take_alpha(double alpha, ConditionEstimate& condition) {
    condition.add_column(theta * theta, p.length * p.length);
    theta = p.s * alpha;
    alpha_bar = p.c * alpha;
    p_bar = Rotation::of(p_bar.c * p.length, theta);
    const double old_zeta = zeta;
    zeta = p_bar.c * zeta_bar;
    zeta_bar *= -p_bar.s;
    step = static_cast<Real>(zeta / (p.length * p_bar.length));

    const Rotation p_tilde = Rotation::of(rho_dot, theta_bar);
    beta_dot = p_tilde.c * p.c * beta_ddot - p_tilde.s * beta_dot;
    beta_ddot *= -p.s;
    tau_tilde = (old_zeta - theta_tilde * tau_tilde) / p_tilde.length;
    theta_tilde = p_tilde.s * p_bar.length;
    rho_dot = p_tilde.c * p_bar.length;
    const double tau_dot = (zeta - theta_tilde * tau_tilde) / rho_dot;
    return {squared_magnitude(beta_dot - tau_dot) + beta_ddot * beta_ddot, zeta_bar * zeta_bar};
  }

  struct Settle {
    using Totals = Sums<1>;
    LsmrSolution* solution;
    T* x;
    const T* h_bar;

    WARPSOLVE_HD void element(std::int64_t j, Totals& /*sums*/) const {
      x[j] = finite_or(x[j] + solution->step * h_bar[j], x[j]);
    }
    WARPSOLVE_HD void then(const Totals& /*sums*/) const { solution->step = 0; }
  };
};

template <class T>
struct Variants<Method::lsmr, T> : GolubKahanVariants<T, LsmrSolution<T>> {};

}  // namespace warpsolve::detail
