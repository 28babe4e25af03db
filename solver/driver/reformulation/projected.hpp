// The small problem of a hybrid solve: minimise |B y - beta e_1|^2 + damp^2 |y|^2, where B is the bidiagonal
// matrix of k steps. All of it takes time in proportion to k, and is tested without solving anything.
#pragma once

#include <optional>
#include <vector>

#include "solver/methods/common/kept_basis.hpp"

namespace warpsolve::detail {

class ProjectedProblem {
 public:
  /// Its norms are those of the large problem at x = V y.
  struct Solution {
    std::vector<double> y{};
    double norm = 0;
    double misfit = 0;
    std::vector<SquaredNorms> history{};  ///< From the start on. Damping counts as rows.
    double log_determinant = 0;           ///< Of B^T B + damp^2 I.

    [[nodiscard]] double residual() const { return std::sqrt(history.back().residual); }
    [[nodiscard]] double gradient() const { return std::sqrt(history.back().normal_residual); }
  };

  /// `rows` are the large matrix's.
  ProjectedProblem(std::int64_t rows, double epsilon) : rows_(rows), epsilon_(epsilon) {}

  /// The first call gives the start, and each later one a step. None counts once the space is exhausted.
  void append(BidiagonalRow row);
  [[nodiscard]] int steps() const { return static_cast<int>(entries_.size()) - 1; }
  [[nodiscard]] bool is_exhausted() const { return exhausted_; }
  /// Of B, to within a factor of two.
  [[nodiscard]] double norm() const { return norm_; }

  /// Over the first `steps`, or all.
  [[nodiscard]] Solution solve(double damp, std::optional<int> steps = {}) const;

  /// The damping whose misfit is `noise`. It is 0 if none fits so well, and most_damping() if all fit better.
  [[nodiscard]] double discrepancy(double noise) const;
  [[nodiscard]] double most_damping() const { return norm_ / std::sqrt(epsilon_); }
  /// Chung, Nagy and O'Leary, "A weighted-GCV method for Lanczos-hybrid regularization", with their adaptive
  /// weight.
  [[nodiscard]] double cross_validation() const;
  /// It stays at 1 until the steps meet the noise, and the choice then reflects only their number.
  [[nodiscard]] double adaptive_weight() const { return weight_count_ > 0 ? weight_sum_ / weight_count_ : 1; }

 private:
  [[nodiscard]] double least_singular_value() const;
  /// The sum of the filter factors.
  [[nodiscard]] double degrees_of_freedom(double damp) const;
  [[nodiscard]] double weight_that_chooses(double damp) const;

  std::int64_t rows_;
  double epsilon_;
  std::vector<BidiagonalRow> entries_;
  double norm_ = 0;
  double weight_sum_ = 0;
  int weight_count_ = 0;
  bool exhausted_ = false;
};

}  // namespace warpsolve::detail
