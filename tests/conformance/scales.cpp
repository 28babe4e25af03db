// Problems on which a stopping test holds long before x is right.
#include <gmock/gmock.h>

#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::IsEmpty;

void expect_right_or_doubted(const Solution& found, const Vector& expected) {
  EXPECT_TRUE(relative_error(found.x, expected) < 0.02 || !found.summary.warnings.empty()) << found.x;
}

TEST_P(Conformance, APenaltyRowDoesNotHideTheOthers) {
  const double penalty = single() ? 1e7 : 1e13;
  const auto subject = prepare(matrix_of({{penalty, -1, 0}, {-1, 2, -1}, {0, -1, 1}}));
  for_each_method(all_methods, [&](Method method) {
    expect_right_or_doubted(subject->solve(vector_of({penalty, 0, 0}), {.method = method}),
                            vector_of({1, 1, 1}));
  });
}

TEST_P(Conformance, AColumnInOtherUnitsIsDoubtedUntilItIsScaled) {
  const double unit = single() ? 0x1p20 : 0x1p40;
  const auto subject = prepare(matrix_of({{unit, 0}, {unit / 2, 1}, {0, 1}}));
  // Its residual is (1, -2, 2).
  const Vector b = vector_of({3, 2, 5});
  const Vector expected = vector_of({2 / unit, 3});
  for_each_method(least_squares_methods, [&](Method method) {
    expect_right_or_doubted(subject->solve(b, {.method = method}), expected);
  });
  const auto [summary, x] = subject->solve(b, {.precondition = Preconditioner::diagonal});
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_THAT(summary.warnings, IsEmpty());
  EXPECT_LE(relative_error(x, expected), 1e-4);
}

TEST_P(Conformance, OneHeavyWeightDoesNotHideTheOtherRows) {
  const auto subject = prepare(matrix_of({{1, 1}, {1, -1}, {2, -2}}));
  const Reals weights(Eigen::Vector3d(single() ? 1e13 : 1e24, 1, 1), single());
  for_each_method(least_squares_methods, [&](Method method) {
    expect_right_or_doubted(
        subject->solve(vector_of({4, 2, 4}), {.method = method, .weights = weights.weights()}),
        vector_of({3, 1}));
  });
}

TEST_P(Conformance, DampingTooSlightToActStillForgetsTheStart) {
  const auto [summary, x] =
      prepare(matrix_of({{1, 1}}))
          ->solve(vector_of({2}), {.damp = single() ? 1e-6 : 1e-11, .start_from_x = true},
                  vector_of({5, -3}));
  EXPECT_THAT(summary.warnings, IsEmpty());
  EXPECT_LE(relative_error(x, Vector::Ones(2)), default_tolerance());
}

TEST_P(Conformance, HeavyDampingGivesItsSmallAnswerAndNotZero) {
  const auto subject = prepare(matrix_of({{1}}));
  for (const double damp : {single() ? 1e6 : 1e12, single() ? 1e8 : 1e20}) {
    for_each_method(least_squares_methods, [&](Method method) {
      const auto [summary, x] = subject->solve(vector_of({1}), {.method = method, .damp = damp});
      EXPECT_TRUE(summary.has_answer());
      EXPECT_NEAR(x[0].real() * damp * damp, 1, 0.05);
    });
  }
}

TEST_P(Conformance, OneNullVectorAmongManyUnknownsIsFound) {
  constexpr int size = 375;
  Eigen::VectorXd kept = Eigen::VectorXd::Ones(size);
  kept[355] = 0;
  const Sparse a = scaled(kept, dominant_band(size, false, false, 1), Eigen::VectorXd::Ones(size));
  const Vector least_norm = a.adjoint() * random_vector(size, false, 2);
  const auto [summary, x] = prepare(a)->solve(a * least_norm);
  EXPECT_THAT(summary.warnings, IsEmpty());
  EXPECT_LE(relative_error(x, least_norm), 1e-3);
}

TEST_P(Conformance, AnXWorseThanZeroIsNoAnswer) {
  const auto subject = prepare(matrix_of({{0.3, -0.1}, {-0.6, 0.2}, {0.9, -0.3}}));
  const double far = 1000 / epsilon();
  for_each_method(least_squares_methods, [&](Method method) {
    const Summary summary =
        subject
            ->solve(vector_of({1, 1, 1}), {.method = method, .max_iterations = 500, .start_from_x = true},
                    vector_of({far, 3 * far}))
            .summary;
    EXPECT_TRUE(!summary.has_answer() || summary.residual_norm <= 1.01 * summary.rhs_norm);
  });
}

}  // namespace
}  // namespace warpsolve::testing
