// How far a point is from the boundary, and getting away from it.
#pragma once

#include "kernels/cones/formula.hpp"

namespace warpsolve::detail::cones {

/// For formulas whose result is the least of one number from each cone.
template <int Inputs, int SumCount>
class Least : public Formula<Inputs, 0, SumCount, Totals<0, 1>> {
 public:
  WARPSOLVE_HD void report(std::int64_t, Totals<0, 1>& tally) const { tally.lower(0, figure_); }
  static WARPSOLVE_HD void publish(const Totals<0, 1>& tally, const Parameters&, void* result) {
    *static_cast<double*>(result) = tally[0];
  }

 protected:
  double figure_ = 0;
};

/// x0 - |x1|.
class Margin : public Least<1, Scaled::sums + WideNorm::sums> {
 public:
  WARPSOLVE_HD Margin(const Parameters&, Pair<> heads) : x_(heads.first) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const {
    x_.add(in.first, &sums[0]);
    WideNorm::add(in.first, &sums[Scaled::sums]);
  }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    const double head = x_.up(x_.head());
    const double norm = WideNorm::of(&sums[Scaled::sums]);
    if (!is_finite(head) || !is_finite(norm)) {
      figure_ = not_a_number;
    } else if (norm / 2 < head && head / 2 < norm) {  // The difference would cancel.
      figure_ = x_.up(x_.determinant(&sums[0]) / (x_.head() + x_.down(norm)));
    } else {
      figure_ = head - norm;
    }
    return {};
  }

 private:
  Scaled x_;
};

/// The largest a with x + a d in the closed cone; 0 if x is not.
///
/// The textbook's discriminant, (x'Jd)^2 - det x det d, cancels when the ray passes near the apex and loses
/// half the digits. With d = t x + (0, e) it is (x1'e)^2 + |e|^2 det x, a sum of squares.
class LargestStep : public Least<2, 2 * Scaled::sums + WideNorm::sums + 1> {
 public:
  WARPSOLVE_HD LargestStep(const Parameters&, Pair<> heads)
      : x_(heads.first), d_(heads.second), rest_(x_.head(), heads.second) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const {
    x_.add(in.first, &sums[of_x]);
    d_.add(in.second, &sums[of_d]);
    const double x = x_.down(in.first);
    const double e = rest_.e(x, in.second);
    WideNorm::add(e, &sums[of_e]);
    sums[x_dot_e] += x * e;
  }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    figure_ = step(x_.determinant(&sums[of_x]), d_.determinant(&sums[of_d]), WideNorm::of(&sums[of_e]),
                   sums[x_dot_e]);
    return {};
  }

 private:
  static constexpr int of_x = 0;
  static constexpr int of_d = of_x + Scaled::sums;
  static constexpr int of_e = of_d + Scaled::sums;
  static constexpr int x_dot_e = of_e + WideNorm::sums;

  [[nodiscard]] WARPSOLVE_HD double step(double det_x, double det_d, double norm_e, double product) const {
    const bool starts_inside = x_.head() >= 0 && det_x >= 0;
    if (!starts_inside) return 0;
    if (!is_finite(d_.head()) || !is_finite(norm_e)) return not_a_number;
    if (d_.head() >= 0 && det_d >= 0) return infinity;
    if (x_.head() == 0) return 0;
    const double t = rest_.t();
    if (norm_e == 0) return t < 0 ? x_.up(-1 / t) : infinity;

    // 1 / a is the larger root of u^2 det x + 2 u x'Jd + det d, in whichever form adds like signs.
    const double along = product / norm_e;
    const double root = std::sqrt(along * along + det_x);
    const double x_j_d = det_x * t - product;
    if (t > 0 && x_j_d > 0 && is_finite(det_d)) {
      return std::ldexp(d_.down(x_j_d + norm_e * root) / -det_d, x_.exponent() - d_.exponent());
    }
    return x_.up(1 / (norm_e * (along > 0 ? (root + along) / det_x : 1 / (root - along)) - t));
  }

  Scaled x_;
  Scaled d_;
  Remainder rest_;
};

/// Raises every head by the same amount, the least that gives the wanted margin.
class Shift : public Formula<1, 1, WideNorm::sums> {
 public:
  WARPSOLVE_HD Shift(const Parameters& given, Pair<> heads) : given_(given), head_(heads.first) {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const { WideNorm::add(in.first, &sums[0]); }
  [[nodiscard]] WARPSOLVE_HD Pair<> finish(const Sums& sums) const {
    const double margin = *given_.margin;
    if (!(margin < given_.wanted_margin)) return {head_};
    // Beside a large cone or a large shift, the wanted margin may be lost in rounding.
    const double norm = WideNorm::of(&sums[0]);
    const double lowest = std::fmax(norm + given_.wanted_margin, norm * (1 + given_.least_gap));
    return {std::fmax((head_ - margin) + given_.wanted_margin, lowest)};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const { return in; }

 private:
  const Parameters& given_;
  double head_;
};

}  // namespace warpsolve::detail::cones
