// The estimate on diagonal matrices, whose errors are known, with nothing solved.
#include "solver/driver/error_estimate.hpp"

#include <gtest/gtest.h>

#include <array>
#include <numbers>
#include <random>

namespace warpsolve::detail {
namespace {

/// Of diag(1, sigma), where x = (1, 1) is `error` from the solution, and b is `outside` from the range.
View view_of(double sigma, std::array<double, 2> error, double outside = 0) {
  const double residual = std::hypot(error[0], sigma * error[1], outside);
  return {
      .rules = {.tolerance = 1e-10, .epsilon = 1e-16, .matrix_norm = 1, .rhs_norm = 1 + outside, .rows = 3},
      .norms = {residual, residual, std::hypot(error[0], sigma * sigma * error[1]), std::numbers::sqrt2}};
}

ErrorEstimate estimate(const View& view, double method_condition, double damping_bound = infinity) {
  return estimate_error({.views = {&view, 1},
                         .solution_norm = std::numbers::sqrt2,
                         .method_condition = method_condition,
                         .assured_condition = 1e6,
                         .damping_bound = damping_bound});
}

TEST(ErrorEstimate, BoundsTheErrorGivenTheConditionNumber) {
  std::mt19937 random(1);
  const auto power = [&] { return std::pow(10.0, std::uniform_real_distribution(-6.0, 0.0)(random)); };
  for (int trial = 0; trial < 1000; ++trial) {
    const double sigma = power();
    const View view = view_of(sigma, {power(), power()}, trial % 2 == 0 ? 0 : power());
    const double error = power();
    const View off_along_least = view_of(sigma, {0, error}, trial % 2 == 0 ? 0 : power());
    EXPECT_GE(estimate(off_along_least, 1 / sigma).likely, 0.999 * error / std::numbers::sqrt2);
    EXPECT_GE(estimate(off_along_least, 1).assured, 0.999 * error / std::numbers::sqrt2);
    EXPECT_LE(estimate(view, 1 / sigma).likely, estimate(view, 1 / sigma).assured);
  }
}

TEST(ErrorEstimate, IsSharpAlongTheLeastSingularVector) {
  EXPECT_NEAR(estimate(view_of(1e-3, {0, 1e-2}), 1e3).likely, 1e-2 / std::numbers::sqrt2, 1e-8);
  EXPECT_NEAR(estimate(view_of(1e-3, {0, 1e-2}, 1), 1e3).likely, 1e-2 / std::numbers::sqrt2, 1e-8);
}

TEST(ErrorEstimate, AFullProbeOrDampingRulesOutTheWorst) {
  View view = view_of(0.5, {0, 1e-6});
  EXPECT_GT(estimate(view, 2).assured, 0.1);
  EXPECT_LT(estimate(view, 2, 1e-5).assured, 1e-5);
  view.probed_condition = 2;
  view.is_fully_probed = true;
  EXPECT_LT(estimate(view, 2).assured, 1e-5);
}

}  // namespace
}  // namespace warpsolve::detail
