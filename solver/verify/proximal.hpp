// The part of the objective that has no gradient: l1, bounds and cones.
#pragma once

#include <span>

#include "solver/verify/reference_matrix.hpp"

namespace warpsolve::detail::verification {

struct Proximal {
  /// In the caller's units. Refuses arrays that do not fit the system.
  Proximal(const SolveOptions& options, const ReferenceMatrix& system);

  [[nodiscard]] bool has_l1() const { return l1.size() > 0; }
  [[nodiscard]] bool has_constraints() const { return lower.size() > 0 || !cones.empty(); }
  [[nodiscard]] bool has_any() const { return has_l1() || has_constraints(); }

  /// The x within the constraints that minimises |x - z|^2 / 2 + step sum_j l1_j |x_j|.
  [[nodiscard]] Vector minimise(Vector z, double step) const;
  [[nodiscard]] Vector project(const Vector& z) const { return minimise(z, 0); }

  /// Each has one number for each column, or is empty. The two bounds are present together.
  RealVector l1;
  RealVector lower;
  RealVector upper;
  std::span<const std::int64_t> cones;
};

}  // namespace warpsolve::detail::verification
