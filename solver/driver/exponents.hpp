// Methods work on a problem scaled by powers of two, which changes no digit and keeps every product and
// square far from overflow and underflow.
#pragma once

namespace warpsolve::detail {

/// The working problem is (A / 2^matrix) (x / 2^solution()) = b / 2^rhs, with the weights over 4^weights.
struct Exponents {
  int matrix = 0;
  int rhs = 0;
  int weights = 0;

  /// Of weighted norms.
  [[nodiscard]] int matrix_norm() const { return matrix + weights; }
  [[nodiscard]] int residual() const { return rhs + weights; }
  [[nodiscard]] int normal_residual() const { return residual() + matrix_norm(); }
  [[nodiscard]] int solution() const { return rhs - matrix; }
  /// The stored matrix is not scaled, so working vectors have about this length to meet it part of the way.
  [[nodiscard]] int unit() const { return -matrix / 4; }
};

}  // namespace warpsolve::detail
