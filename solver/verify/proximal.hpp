// The part of the objective that has no gradient: l1, total variation, bounds and cones, or a user's prox.
#pragma once

#include <span>

#include "solver/verify/reference_matrix.hpp"

namespace warpsolve::detail::verification {

struct Proximal {
  /// In the caller's units. Refuses arrays that do not fit the system.
  Proximal(const SolveOptions& options, const ReferenceMatrix& system);

  [[nodiscard]] bool has_l1() const { return l1.size() > 0; }
  [[nodiscard]] bool has_constraints() const { return lower.size() > 0 || !cones.empty(); }
  [[nodiscard]] bool has_any() const { return has_kinks() || has_constraints(); }
  [[nodiscard]] bool has_kinks() const { return has_l1() || tv > 0 || user; }
  /// Why minimise() is not the whole proximal map, if it is not.
  [[nodiscard]] const char* why_incomplete() const;

  /// To the units in which x is multiplied by 2^x_shift, and the matrix by 2^matrix_shift.
  void rescale(int x_shift, int matrix_shift);

  /// The x within the constraints that minimises |x - z|^2 / 2 + step sum_j l1_j |x_j|, or the user's.
  [[nodiscard]] Vector minimise(Vector z, double step) const;
  [[nodiscard]] Vector project(const Vector& z) const { return minimise(z, 0); }

  /// Each has one number for each column, or is empty. The two bounds are present together.
  RealVector l1;
  RealVector lower;
  RealVector upper;
  std::span<const std::int64_t> cones;
  double tv = 0;
  Prox user;

 private:
  void apply_user(Vector& z, double step) const;

  int x_shift_ = 0;
  int step_shift_ = 0;
};

}  // namespace warpsolve::detail::verification
