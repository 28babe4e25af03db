// Determinants and norms that neither cancel nor overflow. Each is built from plain sums of doubles, so any
// number of threads can share a cone and add up their parts.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail::cones {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// `Sums` numbers that merge by adding, then `Minima` that merge by keeping the least, or a NaN.
template <int Sums, int Minima = 0>
struct Totals {
  static constexpr int count = Sums + Minima;
  std::array<double, (count > 0 ? count : 1)> words{};

  WARPSOLVE_HD Totals() {
    for (int k = Sums; k < count; ++k) words[k] = infinity;
  }
  WARPSOLVE_HD double& operator[](int k) { return words[k]; }
  WARPSOLVE_HD const double& operator[](int k) const { return words[k]; }

  WARPSOLVE_HD void lower(int k, double value) {
    if (value < words[k] || std::isnan(value)) words[k] = value;
  }
  WARPSOLVE_HD void merge(const Totals& other) {
    for (int k = 0; k < Sums; ++k) words[k] += other[k];
    for (int k = Sums; k < count; ++k) lower(k, other[k]);
  }
};

/// Adds a b to a pair of sums. The first takes its multiples of 2^-49, which add with no rounding at all
/// while the products' magnitudes total less than 4; the second takes what is left.
WARPSOLVE_HD void add_split_product(double a, double b, double* pair) {
  constexpr double shifter = 12;  // Doubles from 8 to 16 are 2^-49 apart.
  const double coarse = std::fma(a, b, shifter) - shifter;
  pair[0] += coarse;
  pair[1] += std::fma(a, b, -coarse);
}

/// a b + the pair's sum, to some 30 digits of a b.
WARPSOLVE_HD double close_split_product(double a, double b, const double* pair) {
  std::array<double, 2> total{pair[0], pair[1]};
  add_split_product(a, b, total.data());
  return total[0] + total[1];
}

/// A cone divided by the power of two that brings its head into [1, 2). The head bounds the tail of a point
/// that is inside, so nothing overflows for those; for others, an overflow reads as outside.
class Scaled {
 public:
  /// The sums that add() takes.
  static constexpr int sums = 2;

  Scaled() = default;
  WARPSOLVE_HD explicit Scaled(double head) {
    const int biased = static_cast<int>(std::bit_cast<std::uint64_t>(head) >> 52U & 0x7ffU);
    // Both the power and its inverse must be normal numbers.
    exponent_ = (biased < 1 ? 1 : biased > 2045 ? 2045 : biased) - 1023;
    head_ = down(head);
  }

  [[nodiscard]] WARPSOLVE_HD double head() const { return head_; }
  [[nodiscard]] WARPSOLVE_HD int exponent() const { return exponent_; }
  [[nodiscard]] WARPSOLVE_HD double down(double value) const { return value * power_of_two(-exponent_); }
  [[nodiscard]] WARPSOLVE_HD double up(double value) const { return value * power_of_two(exponent_); }

  WARPSOLVE_HD void add(double element, double* pair) const {
    const double scaled = down(element);
    add_split_product(-scaled, scaled, pair);
  }
  /// x0^2 - |x1|^2 of the scaled cone. It is also positive in the opposite cone.
  [[nodiscard]] WARPSOLVE_HD double determinant(const double* pair) const {
    return close_split_product(head_, head_, pair);
  }
  /// The determinant, or a NaN unless the point is strictly inside.
  [[nodiscard]] WARPSOLVE_HD double interior_determinant(const double* pair) const {
    const double value = determinant(pair);
    return head_ > 0 && value > 0 ? value : not_a_number;
  }

 private:
  static WARPSOLVE_HD double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
  }

  double head_ = 0;
  int exponent_ = 0;
};

/// Splits a vector v as t x + (0, e), for a scaled x. Each element of e is right to its own last digits, and
/// so is exactly zero where v is a multiple of x. If x's head is not positive, t is 0.
class Remainder {
 public:
  WARPSOLVE_HD Remainder(double x_head, double v_head)
      : half_head_(x_head > 0 ? x_head / 2 : 1), inverse_(1 / half_head_), v_head_(x_head > 0 ? v_head : 0) {}

  [[nodiscard]] WARPSOLVE_HD double t() const { return v_head_ / (2 * half_head_); }
  /// Kahan's determinant of two by two, with x halved so that no product overflows.
  [[nodiscard]] WARPSOLVE_HD double e(double x, double v) const {
    const double rounded = v_head_ * (x / 2);
    return (std::fma(half_head_, v, -rounded) - std::fma(v_head_, x / 2, -rounded)) * inverse_;
  }

 private:
  double half_head_;
  double inverse_;
  double v_head_;
};

/// The norm of elements that nothing bounds, by Blue's method: small, middling and large ones each have a
/// sum.
struct WideNorm {
  static constexpr int sums = 3;

  static WARPSOLVE_HD void add(double element, double* triple) {
    if (std::fabs(element) > 0x1p450) {
      triple[2] += (element * shrink) * (element * shrink);
    } else if (std::fabs(element) < 0x1p-450) {
      triple[0] += (element * grow) * (element * grow);
    } else {
      triple[1] += element * element;
    }
  }

  static WARPSOLVE_HD double of(const double* triple) {
    const bool large = triple[2] != 0;
    const bool middling = triple[1] != 0;
    const double leading = large ? triple[2] : middling ? triple[1] : triple[0];
    const double next = large ? triple[1] : middling ? triple[0] : 0;
    return std::sqrt(leading + next * shrink * shrink) * (large ? grow : middling ? 1 : shrink);
  }

 private:
  static constexpr double grow = 0x1p600;
  static constexpr double shrink = 0x1p-600;
};

}  // namespace warpsolve::detail::cones
