// Whether a Krylov method is going so slowly that it would finish sooner with multigrid, or without. It
// counts iterations and reads no clock, so that a solve takes the same route on every run.
#pragma once

#include <cstdint>
#include <optional>

namespace warpsolve::detail {

/// What multigrid's set-up and solve cost together, in iterations of plain CG.
double multigrid_cost(std::int64_t nnz, bool on_gpu);

class PaceWatch {
 public:
  /// For a plain method. `cost` is multigrid's, in that method's iterations.
  static PaceWatch before_multigrid(double cost, std::int64_t rows, std::int64_t nnz);
  /// For a method that has multigrid, on a matrix that is not Hermitian.
  static PaceWatch under_multigrid(std::int64_t rows);

  /// Counted from the method's start.
  [[nodiscard]] std::int64_t next_review() const { return next_review_; }
  /// At each review. `excess` is the least residual so far over its goal.
  bool is_too_slow(double excess);

 private:
  PaceWatch(double cost, std::int64_t first_review) : cost_(cost), next_review_(first_review) {}

  double cost_;
  std::int64_t next_review_;
  std::int64_t last_review_ = 0;
  std::optional<double> last_excess_;
};

}  // namespace warpsolve::detail
