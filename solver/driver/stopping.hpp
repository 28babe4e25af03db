// The inequalities behind the statuses, on norms recomputed from the returned x.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <warpsolve/summary.hpp>

#include "solver/engines/passes/measure.hpp"

namespace warpsolve::detail {

struct StoppingRules {
  double tolerance = 0;
  double epsilon = 0;
  double matrix_norm = 0;
  double rhs_norm = 0;
  std::int64_t rows = 0;
  bool residual_counts = true;  ///< With an l1 term, a small residual proves nothing.
  /// On a badly scaled matrix the terms of A x are far smaller than |A| |x|, and so is their rounding.
  double size_of_terms = infinity;

  /// A computed norm can be smaller than the true one, even zero, so a test must hold with room for rounding.
  [[nodiscard]] std::optional<StoppingTest> converged(const Measurement& norms) const {
    // Over many rows, the rounding errors are nearly orthogonal to the residual.
    const double cosine = std::min(1.0, 3 / std::sqrt(static_cast<double>(rows + 1)));
    const double error = typical_rounding * residual_noise(norms);
    if (residual_counts && std::hypot(norms.residual + cosine * error,
                                      std::sqrt(1 - cosine * cosine) * error) <= tolerance * rhs_norm) {
      return StoppingTest::residual;
    }
    if (norms.normal_residual + typical_rounding * normal_noise(norms) <=
        tolerance * matrix_norm * norms.residual) {
      return StoppingTest::normal_residual;
    }
    return std::nullopt;
  }

  /// Whether rounding leaves room for either test, near this x.
  [[nodiscard]] bool can_confirm(const Measurement& norms) const {
    return typical_rounding * residual_noise(norms) < tolerance * rhs_norm ||
           typical_rounding * normal_noise(norms) < tolerance * matrix_norm * norms.residual;
  }

  /// The bound on A^H r also holds on the slow plateaus of an ill-conditioned system, where |r| still falls.
  [[nodiscard]] std::optional<StoppingTest> at_rounding_level(const Measurement& norms,
                                                              double earlier_residual) const {
    if (residual_counts && norms.residual <= 10 * residual_noise(norms)) return StoppingTest::residual;
    const bool still_falls = norms.residual < (1 - 1e-5) * earlier_residual;
    if (!still_falls && norms.normal_residual <= 10 * normal_noise(norms))
      return StoppingTest::normal_residual;
    return std::nullopt;
  }

  /// Where a test cannot be confirmed, whether it holds as far as rounding lets anyone tell. That says
  /// nothing of a tolerance near epsilon, nor of A^H r where r is itself noise.
  [[nodiscard]] std::optional<StoppingTest> holds_within_rounding(const Measurement& norms) const {
    if (tolerance < 8 * epsilon) return std::nullopt;
    if (residual_counts && norms.residual <= tolerance * rhs_norm) return StoppingTest::residual;
    if (residual_counts && norms.residual <= residual_noise(norms)) return std::nullopt;
    if (norms.normal_residual > tolerance * matrix_norm * norms.residual + normal_noise(norms))
      return std::nullopt;
    return std::isnan(norms.normal_residual) ? std::nullopt : std::optional(StoppingTest::normal_residual);
  }

  /// By what factor the norms must fall for the nearer test to hold, or for A^H r to be noise.
  [[nodiscard]] double shortfall(const Measurement& norms) const {
    return std::fmin(residual_counts ? norms.residual / (tolerance * rhs_norm) : infinity,
                     norms.normal_residual / std::max(tolerance * matrix_norm * norms.residual,
                                                      typical_rounding * normal_noise(norms)));
  }

  static constexpr double typical_rounding = 0.25;
  [[nodiscard]] double residual_noise(const Measurement& norms) const {
    return epsilon * (size_of_product(norms) + rhs_norm);
  }
  [[nodiscard]] double normal_noise(const Measurement& norms) const {
    return epsilon * matrix_norm * (size_of_product(norms) + norms.residual);
  }

 private:
  [[nodiscard]] double size_of_product(const Measurement& norms) const {
    return std::min(matrix_norm * norms.solution, 4 * size_of_terms);
  }
};

}  // namespace warpsolve::detail
