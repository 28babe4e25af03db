// The barrier f(x) = -w log det x and its derivatives, where det x = x'Jx and J = diag(1, -1, ..., -1).
// Outside, f is +infinity and the derivatives are NaNs.
#pragma once

#include <numbers>
#include <warpsolve/barrier_value.hpp>

#include "kernels/cones/formula.hpp"

namespace warpsolve::detail::cones {

WARPSOLVE_HD double barrier_of(const Scaled& x, double interior_determinant, double weight) {
  if (std::isnan(interior_determinant)) return infinity;
  return weight * (-2 * x.exponent() * std::numbers::ln2 - std::log(interior_determinant));
}

/// f, and its gradient -2w Jx / det x.
class BarrierAndGradient : public Formula<1, 1, Scaled::sums, Totals<2, 1>> {
 public:
  static constexpr bool has_value = true;

  WARPSOLVE_HD BarrierAndGradient(const Parameters& given, Pair<> heads)
      : x_(heads.first), weight_(given.weight) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const { x_.add(in.first, &sums[0]); }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    determinant_ = x_.interior_determinant(&sums[0]);
    factor_ = 2 * weight_ / determinant_;
    return {x_.down(-factor_ * x_.head())};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const { return {x_.down(factor_ * x_.down(in.first))}; }

  WARPSOLVE_HD double report(std::int64_t cone, Tally& tally) const {
    const double value = barrier_of(x_, determinant_, weight_);
    tally[total] += value;
    if (std::isnan(determinant_)) {
      tally[outside] += 1;
      tally.lower(first_outside, static_cast<double>(cone));
    }
    return value;
  }
  static WARPSOLVE_HD void publish(const Tally& tally, const Parameters&, void* result) {
    *static_cast<BarrierValue*>(result) = {
        tally[total], static_cast<std::int64_t>(tally[outside]),
        tally[outside] > 0 ? static_cast<std::int64_t>(tally[first_outside]) : -1};
  }

 private:
  static constexpr int total = 0;
  static constexpr int outside = 1;
  static constexpr int first_outside = 2;

  Scaled x_;
  double weight_;
  double determinant_ = 0;
  double factor_ = 0;
};

/// For formulas of a point x and a vector v that need det x and one product of the tails.
class PointAndVector : public Formula<2, 1, Scaled::sums + 1> {
 public:
  WARPSOLVE_HD PointAndVector(const Parameters& given, Pair<> heads)
      : x_(heads.first), v0_(heads.second), weight_(given.weight) {}

 protected:
  static constexpr int tail_product = Scaled::sums;

  Scaled x_;
  double v0_;
  double weight_;
  double of_x_ = 0;  ///< The coefficients that finish() leaves for tail().
  double of_v_ = 0;
};

/// For those that need x'Jv, which cancels where v is near a multiple of x.
class PointAndNearbyVector : public PointAndVector {
 public:
  WARPSOLVE_HD PointAndNearbyVector(const Parameters& given, Pair<> heads)
      : PointAndVector(given, heads), rest_(x_.head(), v0_) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const {
    x_.add(in.first, &sums[0]);
    sums[tail_product] += x_.down(in.first) * rest_.e(x_.down(in.first), in.second);
  }

 protected:
  /// x'Jv / det x
  [[nodiscard]] WARPSOLVE_HD double ratio(const Sums& sums, double inverse_determinant) const {
    return rest_.t() - sums[tail_product] * inverse_determinant;
  }

 private:
  Remainder rest_;
};

/// H v = (2w / det x) (2 Jx x'Jv / det x - Jv).
class HessianProduct : public PointAndNearbyVector {
 public:
  using PointAndNearbyVector::PointAndNearbyVector;
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    const double inverse = 1 / x_.interior_determinant(&sums[0]);
    of_x_ = -2 * ratio(sums, inverse);
    of_v_ = 2 * weight_ * inverse;
    return {-combine(x_.head(), v0_)};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const { return {combine(x_.down(in.first), in.second)}; }

 private:
  [[nodiscard]] WARPSOLVE_HD double combine(double x, double v) const {
    return x_.down(x_.down(of_x_ * x + v) * of_v_);
  }
};

/// inv(H) v = (x x'v - Jv det x / 2) / w.
class InverseHessianProduct : public PointAndVector {
 public:
  using PointAndVector::PointAndVector;
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const {
    x_.add(in.first, &sums[0]);
    sums[tail_product] += x_.down(in.first) * in.second;
  }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    of_x_ = (x_.head() * v0_ + sums[tail_product]) / weight_;
    of_v_ = x_.interior_determinant(&sums[0]) / (2 * weight_);
    return {combine(x_.head(), -v0_)};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const { return {combine(x_.down(in.first), in.second)}; }

 private:
  [[nodiscard]] WARPSOLVE_HD double combine(double x, double v) const {
    return x_.up(x_.up(of_x_ * x + of_v_ * v));
  }
};

/// The total of f(x + a d) for several a. It forms each point, since det as a quadratic in a would cancel.
class BarrierAlong : public Formula<2, 0, most_sums, Totals<steps_per_pass>> {
 public:
  WARPSOLVE_HD BarrierAlong(const Parameters& given, Pair<> heads) : given_(given) {
    for (int k = 0; k < steps_per_pass; ++k) points_[k] = Scaled(moved(heads, k));
  }
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const {
    for (int k = 0; k < steps_per_pass; ++k) points_[k].add(moved(in, k), &sums[Scaled::sums * k]);
  }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    for (int k = 0; k < steps_per_pass; ++k)
      determinants_[k] = points_[k].interior_determinant(&sums[Scaled::sums * k]);
    return {};
  }
  WARPSOLVE_HD void report(std::int64_t, Tally& tally) const {
    WARPSOLVE_UNROLL
    for (int k = 0; k < steps_per_pass; ++k) {
      if (k < given_.step_count) tally[k] += barrier_of(points_[k], determinants_[k], given_.weight);
    }
  }
  static WARPSOLVE_HD void publish(const Tally& tally, const Parameters& given, void* result) {
    for (int k = 0; k < steps_per_pass; ++k) {
      if (k < given.step_count) static_cast<double*>(result)[k] = tally[k];
    }
  }

 private:
  [[nodiscard]] WARPSOLVE_HD double moved(Pair<> in, int k) const {
    return std::fma(given_.steps[k], in.second, in.first);
  }

  const Parameters& given_;
  std::array<Scaled, steps_per_pass> points_{};
  std::array<double, steps_per_pass> determinants_{};
};

}  // namespace warpsolve::detail::cones
