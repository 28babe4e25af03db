// The nearest point of a cone.
#pragma once

#include "kernels/cones/formula.hpp"

namespace warpsolve::detail::cones {

/// The projection of (x0, x1) is (head, tail_factor x1).
struct Projected {
  double head;
  double tail_factor;
};

WARPSOLVE_HD Projected project_cone(double head, double tail_norm) {
  if (!is_finite(head) || !is_finite(tail_norm)) return {not_a_number, not_a_number};
  if (tail_norm <= head) return {head, 1};
  if (tail_norm <= -head) return {0, 0};
  const double mean = head / 2 + tail_norm / 2;
  return {mean, mean / tail_norm};
}

class Projection : public Formula<1, 1, WideNorm::sums> {
 public:
  WARPSOLVE_HD Projection(const Parameters&, Pair<> heads) : projected_{heads.first, 1} {}
  WARPSOLVE_HD void add(Pair<> in, Sums& sums) const { WideNorm::add(in.first, &sums[0]); }
  WARPSOLVE_HD Pair<> finish(const Sums& sums) {
    projected_ = project_cone(projected_.head, WideNorm::of(&sums[0]));
    return {projected_.head};
  }
  [[nodiscard]] WARPSOLVE_HD Pair<> tail(Pair<> in) const { return {projected_.tail_factor * in.first}; }

 private:
  Projected projected_;
};

}  // namespace warpsolve::detail::cones
