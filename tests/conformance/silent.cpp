// Ordinary problems whose largest rows and columns would rule a stopping test, or whose x the test cannot
// see. Each must come back right, or with a warning.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/conformance/plates.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

void expect_right(const Solution& found, const Vector& right, double allowed) {
  EXPECT_EQ(found.summary.status, Status::converged) << to_string(found.summary.status);
  EXPECT_THAT(found.summary.warnings, IsEmpty());
  const double error = relative_error(found.x, right);
  EXPECT_LE(error, allowed);
  EXPECT_GE(found.summary.error_estimate.value_or(-1),
            error / 10 - 1e3 * std::numeric_limits<double>::epsilon());
}

void expect_right_or_warned(const Solution& found, const Vector& right) {
  if (found.summary.warnings.empty()) expect_right(found, right, 1e-2);
}

TEST_P(Conformance, BoundaryValuesSetByAPenalty) {
  constexpr int size = 50;
  for (const double penalty : {1e8, 1e12, 1e30}) {
    SCOPED_TRACE(penalty);
    Entries entries;
    for (int i = 0; i < size; ++i) {
      entries.emplace_back(i, i, i == 0 || i == size - 1 ? penalty : 2);
      if (i > 0) entries.insert(entries.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
    }
    Vector b = Vector::Zero(size);
    b[0] = penalty;
    b[size - 1] = 3 * penalty;
    // Each end gives way by its neighbour over the penalty.
    const double slope = 2.0 / (size - 1);
    const Vector right =
        Eigen::VectorXd::LinSpaced(size, 1 + (1 + slope) / penalty, 3 + (3 - slope) / penalty);
    const auto subject = prepare(assembled(size, size, entries));
    expect_right(subject->solve(b), right, single() ? 2e-3 : 1e-7);
    for_each_method(all_methods, [&](Method method) {
      expect_right_or_warned(subject->solve(b, {.method = method, .max_iterations = 1000}), right);
    });
  }
}

TEST_P(Conformance, APlateWithDriftAndAPenalty) {
  constexpr int side = 16;
  Entries entries = plate(side, 2);
  const Vector b = hold_edge(entries, side, 0x1p30, [](int point) { return 1 + point % side; });
  const Sparse a = assembled(side * side, side * side, entries);
  const Eigen::VectorXd rows = a.diagonal().real().cwiseInverse();
  const Vector right = least_squares(scaled(rows, a, Eigen::VectorXd::Ones(a.cols())), rows.cwiseProduct(b));
  expect_right(prepare(a)->solve(b), right, single() ? 1e-3 : 1e-8);
}

TEST_P(Differential, APenaltyHidesNoDrift) {
  constexpr int side = 30;
  Entries entries = plate(side, 0.5);
  const Vector b = hold_edge(entries, side, 0x1p80, [](int) { return 2; });
  const Solution found = prepare(assembled(side * side, side * side, entries))->solve(b);
  expect_right(found, Vector::Constant(side * side, 2), single() ? 1e-3 : 1e-8);
  EXPECT_LE(found.summary.iterations, 4 * side);
}

TEST_P(Differential, AGraphOfManyUnevenParts) {
  constexpr int parts = 9;
  constexpr int length = 40;
  Entries entries;
  Vector right = random_vector(parts * length, complex(), 8);
  for (int first = 0; first < parts * length; first += length) {
    right.segment(first, length).array() -= right.segment(first, length).mean();
    for (int i = first + 1; i < first + length; ++i) {
      const double weight = 1 << (i * i % 7);
      entries.insert(entries.end(),
                     {{i, i, weight}, {i - 1, i - 1, weight}, {i, i - 1, -weight}, {i - 1, i, -weight}});
    }
  }
  const Sparse a = assembled(parts * length, parts * length, entries);
  const auto subject = prepare(a);
  const Solution found = subject->solve(a * right);
  expect_right_or_warned(found, right);
  EXPECT_LE(found.summary.iterations,
            4 * subject->solve(a * right, {.method = Method::cg}).summary.iterations);
  expect_right_or_warned(subject->solve(a * right, {.tolerance = 1e-4}), right);
}

TEST_P(Differential, NearlyCollinearColumnsUnderALooseTolerance) {
  Eigen::MatrixXcd dense(random_rows(500, 31, [](int) { return 31; }, complex(), 9));
  dense.col(30) = dense.col(0) + 0x1p-10 * dense.col(30);
  const Sparse a = dense.sparseView();
  const Vector b = a * Vector::LinSpaced(31, -8, 8) + 0.1 * random_vector(500, complex(), 10);
  expect_right_or_warned(prepare(a)->solve(b, {.tolerance = single() ? 1e-5 : 1e-4}), least_squares(a, b));
}

TEST_P(Differential, ScalingSlowsNoWideRidgeRegression) {
  const Eigen::VectorXd units = Eigen::VectorXd::LinSpaced(200, -3, 3).array().exp();
  const Sparse a =
      scaled(Eigen::VectorXd::Ones(50), random_rows(50, 200, [](int) { return 200; }, complex(), 11), units);
  const Vector b = random_vector(50, complex(), 12);
  const Solution found = prepare(a)->solve(b, {.damp = 1e-3});
  EXPECT_LE(relative_error(found.x, least_squares(a, b, 1e-3)), single() ? 1e-3 : 1e-8);
  EXPECT_LE(found.summary.iterations, 300);
}

TEST_P(Conformance, IdentityRowsBesideAScaledLaplacian) {
  constexpr int side = 33;
  constexpr double squared_spacing = 1.0 / ((side - 1) * (side - 1));
  Entries entries;
  for (const auto& entry : plate(side)) {
    if (!is_on_edge(entry.row(), side))
      entries.emplace_back(entry.row(), entry.col(), -entry.value() / squared_spacing);
  }
  // The five-point rule is exact for x^2 + y^2.
  Vector right(side * side);
  Vector b(side * side);
  for (int point = 0; point < side * side; ++point) {
    const auto [y, x] = std::div(point, side);
    right[point] = (x * x + y * y) * squared_spacing;
    b[point] = is_on_edge(point, side) ? right[point] : 4;
    if (is_on_edge(point, side)) entries.emplace_back(point, point, 1);
  }
  const Solution found = prepare(assembled(side * side, side * side, entries))->solve(b);
  EXPECT_TRUE(found.summary.has_answer());
  EXPECT_LE(relative_error(found.x, right), single() ? 1e-3 : 1e-8);
  EXPECT_LE(found.summary.iterations, 10 * side);
}

TEST_P(Conformance, AQuadraticOverCalendarYears) {
  std::vector<std::vector<Number>> rows;
  std::vector<Number> b;
  for (int t = 2000; t <= 2024; ++t) {
    rows.push_back({Number(t * t), Number(t), 1});
    const int value = (t - 2012) * (t - 2012) / 20 + (t - 2000) / 2 + 3;
    b.emplace_back(value);
  }
  const Sparse a = matrix_of(rows);
  const Vector right = least_squares(a, vector_of(b));
  const auto subject = prepare(a);
  for_each_method(least_squares_methods, [&](Method method) {
    expect_right_or_warned(subject->solve(vector_of(b), {.method = method, .max_iterations = 1000}), right);
  });
  if (single()) return;
  const Solution found = subject->solve(vector_of(b));
  expect_right(found, right, 1e-4);
  EXPECT_NEAR(found.summary.residual_norm, 1.50, 0.005);
}

TEST_P(Conformance, AFillValueOnAnEmptyRow) {
  const auto subject = prepare(matrix_of({{1, 0}, {0, 1}, {0, 0}}));
  for (const double fill : {1e6, 1e11, 1e30}) {
    for_each_method(least_squares_methods, [&](Method method) {
      const Solution found = subject->solve(vector_of({1, 2, fill}), {.method = method});
      expect_right(found, vector_of({1, 2}), 2 * default_tolerance());
      EXPECT_NEAR(found.summary.residual_norm / fill, 1, 1e-6);
    });
  }
}

TEST_P(Conformance, SlightDampingForgetsTheStart) {
  const auto subject = prepare(matrix_of({{1, 1}, {1, 1}, {1, 1}}));
  for_each_method(least_squares_methods, [&](Method method) {
    const Solution found = subject->solve(
        vector_of({1, 2, 3}), {.method = method, .damp = 1e-6, .start_from_x = true}, vector_of({5, -3}));
    expect_right(found, vector_of({1, 1}), 1e-4);
  });
}

TEST_P(Conformance, AColumnOfOtherUnits) {
  const double allowed = 100 * default_tolerance();
  expect_right(prepare(matrix_of({{1e6, 0}, {0, 1}, {0, 0}}))->solve(Vector::Ones(3), {.l1 = 0.01}),
               vector_of({1e-6 - 1e-14, 0.99}), allowed);
  expect_right(prepare(diagonal_of({1, -1e-11}))->solve(vector_of({1, 2})), vector_of({1, -2e11}), allowed);

  const Sparse a = matrix_of({{-3e6, -3, 2}, {0, 1, 1}, {1e6, -3, 0}, {-2e6, -1, 3}});
  expect_right_or_warned(prepare(a)->solve(a * Vector::Ones(3), {.precondition = Preconditioner::diagonal}),
                         Vector::Ones(3));
  if (complex()) return;
  const Solution bounded = prepare(diagonal_of({1, 1e5}))->solve(Vector::Ones(2), {.lower = 0.0});
  expect_right(bounded, vector_of({1, 1e-5}), allowed);
  EXPECT_LE(bounded.summary.iterations, 30);
}

TEST_P(Conformance, AnL1TermLostInRoundingGivesNoAnswer) {
  const Solution found =
      prepare(matrix_of({{1, 2}}))->solve(vector_of({2}), {.max_iterations = 5000, .l1 = 1e-6});
  if (found.summary.has_answer()) {
    EXPECT_LE(relative_error(found.x, vector_of({0, 1})), 1e-2);
  } else {
    EXPECT_THAT(found.summary.warnings, Not(IsEmpty()));
  }
}

TEST_P(Conformance, BoundsHideNoUnstableStep) {
  if (complex()) GTEST_SKIP() << "bounds are real";
  const Sparse a = matrix_of({{2, 1, 1}, {1, 2, 1}, {1, 1, 2}, {1, 1, 1}});
  for (const int count : {20, 21}) {
    const Solution found =
        prepare(a)->solve(a * Vector::Ones(3), {.iterations = count, .step = 1, .momentum = 0, .lower = 0.0});
    EXPECT_THAT(found.summary.warnings, Contains(HasSubstr("is safe and 1 was used")));
  }
}

TEST_P(Conformance, SlightDampingOfAnEasyProblemIsNoLimit) {
  const Vector b = random_vector(200, complex(), 1);
  const Sparse identity = diagonal_of(std::vector<double>(200, 1));
  expect_right(prepare(identity)->solve(b, {.damp = 0.003}), b / (1 + 9e-6), 10 * default_tolerance());
  const Sparse a = random_rows(200, 50, [](int) { return 50; }, complex(), 2);
  const auto subject = prepare(a);
  for (const double damp : {1e-3, 1e-2, 1e-1}) {
    for (const Vector& rhs : {b, Vector(a * b.head(50))}) {
      expect_right(subject->solve(rhs, {.damp = damp}), least_squares(a, rhs, damp),
                   20 * default_tolerance());
    }
  }
}

TEST_P(Differential, NoSolveIsSpentBeforeBIsLookedAt) {
  constexpr int side = 100;
  Entries entries = plate(side, 1);
  for (int point = 0; point < side * side; ++point) entries.emplace_back(point, point, 0.25);
  const auto subject = prepare(assembled(side * side, side * side, entries));
  const Vector b = random_vector(side * side, complex(), 3);
  const Summary named = subject->solve(b, {.method = Method::bicgstab, .tolerance = 1e-4}).summary;
  int probes = 0;
  const Summary chosen =
      subject
          ->solve(b, {.tolerance = 1e-4,
                      .max_iterations = 100,
                      .on_progress = [&](const Progress& at) { probes += at.iteration == 0 ? 1 : 0; }})
          .summary;
  EXPECT_EQ(chosen.status, Status::converged);
  EXPECT_THAT(chosen.warnings, IsEmpty());
  EXPECT_EQ(chosen.iterations, named.iterations);
  EXPECT_EQ(probes, 0);
}

TEST_P(Differential, ASlightInconsistencyCostsLittle) {
  constexpr int side = 100;
  const Sparse a = assembled(side * side, side * side, plate(side));
  Vector b = random_vector(side * side, complex(), 4);
  b.array() -= b.mean();
  const Solution consistent = prepare(a)->solve(b);
  for (const double mean : {1e-8, 1e-3}) {
    const Solution found = prepare(a)->solve(b.array() + mean);
    EXPECT_TRUE(found.summary.has_answer());
    // The test on A^H r is relative to what is left of r, and so asks for a few more digits.
    EXPECT_LE(found.summary.iterations, 1.3 * static_cast<double>(consistent.summary.iterations));
    EXPECT_LE((a * found.x - b).norm(), 100 * default_tolerance() * b.norm());
    EXPECT_LE(std::abs(found.x.sum()) / side, 1e3 * epsilon() * found.x.norm());
  }
}

Sparse blur(int rows, int cols, double width) {
  Entries entries;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      const double distance = (j - static_cast<double>(i) * cols / rows) / width;
      if (std::abs(distance) < 8)
        entries.emplace_back(i, j, static_cast<float>(std::exp(-distance * distance / 2)));
    }
  }
  return assembled(rows, cols, entries);
}

TEST_P(Differential, AnIllPosedProblemSoonGetsAdvice) {
  const auto advice = Contains(AllOf(HasSubstr(".noise"), HasSubstr(".damp")));
  const auto noisy_image = [](const Sparse& a) {
    return Vector(a * Vector::Ones(a.cols()) + 0.1 * random_vector(a.rows(), false, 5));
  };
  const Sparse square = blur(200, 200, 3);
  EXPECT_THAT(prepare(square)->solve(noisy_image(square), {.max_iterations = 20}).summary.warnings, advice);
  if (!single()) return;
  const Sparse wide = blur(160, 500, 12);
  const Summary summary = prepare(wide)->solve(noisy_image(wide)).summary;
  EXPECT_THAT(summary.warnings, advice);
  EXPECT_LE(summary.iterations, 6000);
}

TEST_P(Conformance, AWarningIsInTheCallersSpelling) {
  const auto subject = prepare(dominant_band(60, true, complex(), 6));
  const Vector b = random_vector(60, complex(), 7);
  for (const auto& [spelling, word] : {std::pair(Spelling::member, " .max_iterations"),
                                       {Spelling::flag, " --max-iterations"},
                                       {Spelling::keyword, " max_iterations"},
                                       {Spelling::name, " max-iterations"}}) {
    EXPECT_THAT(subject->solve(b, {.max_iterations = 1, .spelling = spelling}).summary.warnings,
                Contains(HasSubstr(word)));
  }
  const Summary damped = subject->solve(b, {.damp = 100, .noise = 1e-3}).summary;
  EXPECT_THAT(damped.warnings, Contains(AllOf(HasSubstr("Weaken .damp"), Not(HasSubstr("nothing stopped")))));
}

}  // namespace
}  // namespace warpsolve::testing
