// A hybrid solve's small problem, against dense algebra.
#include "solver/driver/reformulation/projected.hpp"

#include <gtest/gtest.h>

#include <Eigen/Cholesky>

namespace warpsolve::detail {
namespace {

constexpr int steps = 12;
constexpr double first_norm = 3;

/// Its entries fall, as an ill-posed problem's do.
struct Bidiagonal {
  Bidiagonal() {
    problem.append({first_norm, 1});
    b(0, 0) = 1;
    for (int k = 1; k <= steps; ++k) {
      const BidiagonalRow row{std::pow(0.6, k), std::pow(0.55, k)};
      problem.append(row);
      b(k, k - 1) = row.beta;
      if (k < steps) b(k, k) = row.alpha;
    }
  }
  [[nodiscard]] Eigen::VectorXd solution(double damp) const {
    const Eigen::MatrixXd normal = b.transpose() * b + damp * damp * Eigen::MatrixXd::Identity(steps, steps);
    return normal.llt().solve(b.transpose() * rhs);
  }
  [[nodiscard]] double misfit(double damp) const { return (b * solution(damp) - rhs).norm(); }

  ProjectedProblem problem{1000, epsilon<double>};
  Eigen::MatrixXd b = Eigen::MatrixXd::Zero(steps + 1, steps);
  Eigen::VectorXd rhs = first_norm * Eigen::VectorXd::Unit(steps + 1, 0);
};

TEST(ProjectedProblem, SolvesForAnyDamping) {
  const Bidiagonal small;
  for (const double damp : {0.0, 1e-2, 1.0, 1e4}) {
    const ProjectedProblem::Solution found = small.problem.solve(damp);
    const Eigen::VectorXd right = small.solution(damp);
    EXPECT_LE((Eigen::VectorXd::Map(found.y.data(), steps) - right).norm(), 1e-6 * right.norm());
    EXPECT_NEAR(found.misfit / small.misfit(damp), 1, 1e-9);
    EXPECT_NEAR(found.residual() / std::hypot(small.misfit(damp), damp * right.norm()), 1, 1e-9);
  }
}

TEST(ProjectedProblem, FindsTheDampingOfAMisfitOrTheEndThatIsNearest) {
  const Bidiagonal small;
  EXPECT_NEAR(small.problem.discrepancy(small.misfit(0.05)), 0.05, 1e-8);
  EXPECT_EQ(small.problem.discrepancy(small.misfit(0) / 2), 0);
  EXPECT_EQ(small.problem.discrepancy(2 * first_norm), small.problem.most_damping());
}

TEST(ProjectedProblem, TakesNoStepPastTheEndOfItsSpace) {
  ProjectedProblem problem(5, epsilon<double>);
  for (const BidiagonalRow row : {BidiagonalRow{6, 2}, {1e-17, 0.3}, {1, 1}}) problem.append(row);
  EXPECT_TRUE(problem.is_exhausted());
  ASSERT_EQ(problem.steps(), 1);
  EXPECT_DOUBLE_EQ(problem.solve(0).y[0], 3);
}

}  // namespace
}  // namespace warpsolve::detail
