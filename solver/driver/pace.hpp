// How many more iterations a Krylov method will take, and what its remedies would cost. It counts iterations
// and reads no clock, so that a solve takes the same route on every run.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// A model of one iteration of plain CG.
double iteration_seconds(std::int64_t nnz, bool on_gpu);
/// What multigrid's set-up and solve cost together, in such iterations.
double multigrid_cost(std::int64_t nnz, bool on_gpu);

/// For the two stopping tests, each norm over its goal.
using Excess = std::array<double, 2>;

class PaceWatch {
 public:
  /// For a plain method. `cost` is multigrid's, in that method's iterations.
  static PaceWatch before_remedy(double cost, std::int64_t unknowns, std::int64_t nnz);
  static PaceWatch under_remedy(std::int64_t unknowns);

  /// Counted from the method's start.
  [[nodiscard]] std::int64_t next_review() const { return next_review_; }
  /// Of going another way.
  [[nodiscard]] double cost() const { return cost_; }
  /// The iterations that are left, at the rate since the last review; 0 at the first.
  double review(const Excess& excess);

 private:
  PaceWatch(double cost, std::int64_t first_review) : cost_(cost), next_review_(first_review) {}

  double cost_;
  std::int64_t next_review_;
  std::int64_t last_review_ = 0;
  std::optional<Excess> last_excess_;
  double last_left_ = infinity;
  int recessions_ = 0;
};

}  // namespace warpsolve::detail
