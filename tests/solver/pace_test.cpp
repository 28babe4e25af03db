// When a plain method hands over to multigrid, on residuals that are made up.
#include "solver/driver/pace.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

namespace warpsolve::detail {
namespace {

constexpr double cost = 200;

/// The iteration at which it hands over, or 0 if the residual comes down by 1e8 first.
std::int64_t handover(std::int64_t rows, const std::function<double(double)>& residual) {
  for (auto watch = PaceWatch::before_remedy(cost, rows, 7 * rows);;) {
    const std::int64_t iteration = watch.next_review();
    const double excess = 1e8 * residual(static_cast<double>(iteration));
    if (excess <= 1) return 0;
    if (watch.review({excess, infinity}) > cost) return iteration;
  }
}

std::function<double(double)> steady(double iterations, double plateau = 0) {
  return [=](double k) { return std::pow(1e-8, std::fmax(0.0, k - plateau) / iterations); };
}

TEST(Pace, AMethodThatWillFinishSoonerIsLeftAlone) {
  for (const double iterations : {5.0, 50.0, cost}) EXPECT_EQ(handover(1000000, steady(iterations)), 0);
  EXPECT_EQ(handover(27000, steady(90, 30)), 0) << "a small cube's plateau";
}

TEST(Pace, ASlowOneIsGivenUpWithinATenthOfTheCost) {
  for (const auto& residual : {steady(2 * cost), steady(1e5), steady(400, 100)}) {
    EXPECT_GT(handover(1000000, residual), 0);
    EXPECT_LE(handover(1000000, residual), cost / 10);
  }
}

TEST(Pace, AGoodStartHidesNoSlowEnd) {
  const std::int64_t found = handover(1000000, [](double k) { return 1 / (k * k); });
  EXPECT_GT(found, 0);
  EXPECT_LE(found, cost / 3);
}

TEST(Pace, EitherTestMayEndIt) {
  auto watch = PaceWatch::before_remedy(cost, 1000000, 7000000);
  const std::int64_t first = watch.next_review();
  EXPECT_EQ(watch.review({1e8, 1e4}), 0);
  const auto span = static_cast<double>(watch.next_review() - first);
  EXPECT_NEAR(watch.review({1e8, 1e3}), 3 * span, 1e-9);
  EXPECT_EQ(watch.review({1e8, 1e3}), infinity);
}

}  // namespace
}  // namespace warpsolve::detail
