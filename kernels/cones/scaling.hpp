// Nesterov-Todd scaling: the symmetric W with W z = inv(W) s that maps the cone onto itself,
//
//   W = eta [w0, w1'; w1, I + w1 w1' / (1 + w0)],   det w = 1.
//
// It is stored as (eta, w1). Storing the point eta w instead would leave eta to a determinant that cancels.
#pragma once

#include "kernels/cones/formula.hpp"

namespace warpsolve::detail::cones {

/// From s and z, the stored scaling and lambda = W z. NaNs unless both are inside.
class NesterovTodd : public Formula<2, 2, 3 * Scaled::sums> {
 public:
  WARPSOLVE_HD NesterovTodd(const Parameters&, Pair<> heads) : s_(heads.first), z_(heads.second) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const {
    s_.add(in.first, &sums[of_s]);
    z_.add(in.second, &sums[of_z]);
    // s'z cancels as the pair nears complementarity.
    add_split_product(s_.down(in.first), z_.down(in.second), &sums[s_dot_z]);
  }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    const double root_s = std::sqrt(s_.interior_determinant(&sums[of_s]));
    const double root_z = std::sqrt(z_.interior_determinant(&sums[of_z]));
    const Pair<> unit{1 / root_s, 1 / root_z};  // These bring s and z to determinant 1.
    const double s0 = s_.head() * unit.first;
    const double z0 = z_.head() * unit.second;
    const double product =
        close_split_product(s_.head(), z_.head(), &sums[s_dot_z]) * unit.first * unit.second;
    const double gamma = std::sqrt((1 + product) / 2);
    const double half = 0.5 / gamma;
    to_w_ = {half * unit.first, -half * unit.second};

    const double size_s = std::sqrt(s_.up(root_s));
    const double size_z = std::sqrt(z_.up(root_z));
    size_ = size_s * size_z;
    const double share = 1 / (s0 + z0 + 2 * gamma);
    to_lambda_ = {(gamma + z0) * share * unit.first, (gamma + s0) * share * unit.second};
    return {size_s / size_z, size_ * gamma};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const {
    const double s = s_.down(in.first);
    const double z = z_.down(in.second);
    return {to_w_.first * s + to_w_.second * z, size_ * (to_lambda_.first * s + to_lambda_.second * z)};
  }

 private:
  static constexpr int of_s = 0;
  static constexpr int of_z = Scaled::sums;
  static constexpr int s_dot_z = 2 * Scaled::sums;

  Scaled s_;
  Scaled z_;
  Pair<> to_w_;
  Pair<> to_lambda_;
  double size_ = 0;
};

/// W v; inv(W) v, which negates w1 and inverts eta; or W W v = eta^2 (2 w w'v - Jv).
class ScalingProduct : public Formula<2, 1, 2> {
 public:
  WARPSOLVE_HD ScalingProduct(const Parameters& given, Pair<> heads)
      : power_(given.power), eta_(heads.first), v0_(heads.second) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const {
    sums[0] += in.first * in.first;
    sums[1] += in.first * in.second;
  }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    const double w0 = std::sqrt(1 + sums[0]);
    const double sign = power_ < 0 ? -1 : 1;
    const double w_dot_v = w0 * v0_ + sign * sums[1];
    if (!(eta_ > 0)) eta_ = not_a_number;
    if (power_ < 0) eta_ = 1 / eta_;
    of_w_ = power_ == 2 ? 2 * w_dot_v : sign * v0_ + sums[1] / (1 + w0);
    return {stretch(power_ == 2 ? of_w_ * w0 - v0_ : w_dot_v)};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const { return {stretch(of_w_ * in.first + in.second)}; }

 private:
  [[nodiscard]] WARPSOLVE_HD double stretch(double value) const {
    return value * eta_ * (power_ == 2 ? eta_ : 1);
  }

  int power_;
  double eta_;
  double v0_;
  double of_w_ = 0;
};

}  // namespace warpsolve::detail::cones
