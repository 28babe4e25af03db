// The cone's Jordan algebra: x o y = (x'y, x0 y1 + y0 x1).
#pragma once

#include "kernels/cones/barrier.hpp"

namespace warpsolve::detail::cones {

/// (1, 0).
class Identity : public Formula<0, 1, 0> {
 public:
  WARPSOLVE_HD Identity(const Parameters&, Pair<>) {}
  WARPSOLVE_HD void add(Pair<>, Sums&) const {}
  [[nodiscard]] WARPSOLVE_HD Pair<> finish(const Sums&) const { return {1}; }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<>) const { return {}; }
};

class JordanProduct : public Formula<2, 1, 1> {
 public:
  WARPSOLVE_HD JordanProduct(const Parameters&, Pair<> heads) : heads_(heads) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const { sums[0] += in.first * in.second; }
  [[nodiscard]] WARPSOLVE_HD Pair<> finish(const Sums& sums) const {
    return {heads_.first * heads_.second + sums[0]};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const {
    return {heads_.first * in.second + heads_.second * in.first};
  }

 private:
  Pair<> heads_;
};

/// The u with x o u = v: u0 = x'Jv / det x and u1 = (v1 - u0 x1) / x0. NaNs unless x is inside.
class JordanQuotient : public PointAndNearbyVector {
 public:
  using PointAndNearbyVector::PointAndNearbyVector;
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    of_x_ = -ratio(sums, 1 / x_.interior_determinant(&sums[0]));
    of_v_ = 1 / x_.head();
    return {x_.down(-of_x_)};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const {
    return {x_.down((of_x_ * x_.down(in.first) + in.second) * of_v_)};
  }
};

}  // namespace warpsolve::detail::cones
