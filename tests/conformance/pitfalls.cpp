// Small inputs on which other solvers have gone wrong, with their right answers.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

void expect_answer(const Solution& found, const Vector& right, double allowed) {
  EXPECT_EQ(found.summary.status, Status::converged) << to_string(found.summary.status);
  EXPECT_LE(relative_error(found.x, right), allowed);
}

TEST_P(Conformance, TheAdjointIsConjugated) {
  // A^T A is zero for the complex matrix.
  const Number unit = complex() ? Number(0, 1) : Number(-1);
  const Number x = complex() ? Number(2, 1) : Number(2);
  expect_answer(prepare(matrix_of({{1}, {unit}}))->solve(vector_of({x, unit * x})), vector_of({x}),
                2 * default_tolerance());
}

TEST_P(Conformance, AnInconsistentSystemGivesLeastSquares) {
  const Number unit = complex() ? Number(0, 1) : Number(-1);
  const Solution found = prepare(matrix_of({{2.0 * unit}, {0}}))->solve(vector_of({4, 1}));
  expect_answer(found, vector_of({2.0 / unit}), default_tolerance());
  EXPECT_EQ(found.summary.stopped_by, StoppingTest::normal_residual);
  EXPECT_NEAR(found.summary.residual_norm, 1, 10 * epsilon());
  EXPECT_TRUE(found.summary.warnings.empty());
}

TEST_P(Conformance, AZeroRightHandSideGivesZeroFromAnyStart) {
  const auto subject = prepare(matrix_of({{1, 2}, {0, 3}, {4, 0}}));
  expect_answer(subject->solve(Vector::Zero(3), {.start_from_x = true}, vector_of({5, 6})), Vector::Zero(2),
                0);
}

TEST_P(Conformance, IterationsAfterExactConvergenceDoNoHarm) {
  const auto subject = prepare(matrix_of({{4, 0}, {0, 4}}));
  expect_answer(subject->solve(vector_of({8, 12}), {.step = 1.0 / 16}), vector_of({2, 3}), 0);
  expect_answer(subject->solve(vector_of({8, 12})), vector_of({2, 3}), default_tolerance());
  EXPECT_LE(relative_error(subject->solve(vector_of({8, 12}), {.iterations = 300}).x, vector_of({2, 3})),
            4 * epsilon());
}

TEST_P(Conformance, AnUnderdeterminedSystemGivesTheLeastNorm) {
  expect_answer(prepare(matrix_of({{1, 1}}))->solve(vector_of({2})), vector_of({1, 1}), default_tolerance());
}

TEST_P(Conformance, ScaleDoesNotMatter) {
  const double far = single() ? 1e36 : 1e300;
  const std::vector<std::pair<double, double>> scales{{1, 1e20},  {1, 1e-25},         {1, far}, {1, 1 / far},
                                                      {far, far}, {1 / far, 1 / far}, {far, 1}, {1 / far, 1}};
  for (const auto& [of_a, of_b] : scales) {
    SCOPED_TRACE(::testing::Message() << of_a << " A, " << of_b << " b");
    const Solution found =
        prepare(matrix_of({{of_a, 0}, {0, 2 * of_a}}))->solve(vector_of({3 * of_b, 4 * of_b}));
    expect_answer(found, vector_of({3 * of_b / of_a, 2 * of_b / of_a}), 3 * default_tolerance());
    EXPECT_NEAR(found.summary.rhs_norm / of_b, 5, 10 * epsilon());
    EXPECT_NEAR(found.summary.matrix_norm.value_or(0) / of_a, 2, 1e-3);
  }
}

TEST_P(Conformance, AnAnswerBeyondTheScalarsRangeIsNoAnswer) {
  const double far = single() ? 1e30 : 1e200;
  for (const double scale : {far, 1 / far}) {
    const Solution found = prepare(matrix_of({{scale}}))->solve(vector_of({1 / scale}));
    EXPECT_EQ(found.summary.status, Status::breakdown);
    EXPECT_TRUE(found.x.allFinite());
    const auto cut_short =
        prepare(matrix_of({{scale}}))->solve(vector_of({1 / scale}), {.max_iterations = 1});
    EXPECT_EQ(cut_short.summary.status, Status::breakdown);
  }
}

TEST_P(Conformance, AFarStartOnAHugeMatrixIsRefusedOrSolved) {
  const auto subject = prepare(matrix_of({{1e30, 1e30}, {1e30, 2e30}}));
  const Vector b = vector_of({2e20, 3e20});
  const auto from = [&](double start) {
    return subject->solve(b, {.start_from_x = true}, vector_of({start, start}));
  };
  EXPECT_TRUE(from(1).summary.has_answer());
  if (single()) {
    EXPECT_THAT(refusal_of([&] { from(1e5); }), HasSubstr("too large beside b"));
  }
  EXPECT_NEAR(subject->matrix_norm(), 2.618e30, 1e27);
}

TEST_P(Conformance, TheAutomaticStepFindsAnIsolatedSingularValue) {
  Sparse a(10000, 10000);
  a.setIdentity();
  a *= 0.8;
  a.coeffRef(0, 0) = 1;
  const auto subject = prepare(a);
  const Solution found = subject->solve(a * Vector::Ones(10000));
  expect_answer(found, Vector::Ones(10000), 2 * default_tolerance());
  EXPECT_NEAR(subject->matrix_norm(), 1, 1e-3);
  EXPECT_LT(found.summary.step.value_or(1), 1);
}

TEST_P(Conformance, EmptyMatricesHaveAnswers) {
  const Solution no_entries = prepare(Sparse(3, 2))->solve(vector_of({1, 2, 2}));
  expect_answer(no_entries, Vector::Zero(2), 0);
  EXPECT_EQ(no_entries.summary.residual_norm, 3);
  expect_answer(prepare(Sparse(0, 2))->solve(Vector()), Vector::Zero(2), 0);
  expect_answer(prepare(Sparse(0, 0))->solve(Vector()), Vector(), 0);
  const Solution no_columns = prepare(Sparse(3, 0))->solve(vector_of({1, 2, 2}));
  expect_answer(no_columns, Vector(), 0);
  EXPECT_EQ(no_columns.summary.residual_norm, 3);
  EXPECT_TRUE(prepare(Sparse(3, 0))->multiply(Vector(), false) == Vector::Zero(3));
  EXPECT_TRUE(prepare(Sparse(0, 2))->multiply(Vector(), true) == Vector::Zero(2));
}

TEST_P(Conformance, UnsortedAndRepeatedColumnsAreSortedAndSummed) {
  const auto subject =
      prepare(CsrMatrix<Number>{2, 3, {0, 4, 7}, {2, 0, 2, 2, 1, 1, 0}, {1, 2, 3, 4, 5, 6, 7}});
  EXPECT_TRUE(subject->multiply(vector_of({1, 10, 100}), false) == vector_of({802, 117}));
  EXPECT_EQ(subject->solve(vector_of({1, 1})).summary.setup.nnz, 4);
}

TEST_P(Conformance, BadArraysAreRefusedWithTheirPosition) {
  const auto refusal = [](const CsrMatrix<Number>& a) { return refusal_of([&] { prepare(a); }); };
  EXPECT_THAT(refusal({2, 3, {0, 1, 3}, {0, 1, 3}, {1, 2, 3}}),
              AllOf(HasSubstr("columns[2]"), HasSubstr("row 1")));
  EXPECT_THAT(refusal({2, 3, {0, 1, 3}, {-1, 1, 2}, {1, 2, 3}}), HasSubstr("columns[0]"));
  EXPECT_THAT(refusal({2, 3, {0, 1, 3}, {0, 1, 2}, {1, not_a_number, 3}}), HasSubstr("row 1, column 1"));
  EXPECT_THAT(refusal({2, 3, {0, 9000000, 3}, {0, 1, 2}, {1, 2, 3}}), HasSubstr("offsets[2]"));
  EXPECT_THAT(refusal({2, 3, {1, 2, 3}, {0, 1, 2}, {1, 2, 3}}), HasSubstr("offsets[0]"));
  EXPECT_THAT(refusal({2, 3, {0, 1, 4294967299}, {0, 1, 2}, {1, 2, 3}}), HasSubstr("4294967299"));
}

TEST_P(Conformance, BadVectorsAreRefused) {
  const auto subject = prepare(matrix_of({{1, 0}, {0, 2}}));
  const Vector b = vector_of({1, 2});
  const auto from = [&](double start) {
    return refusal_of([&] { subject->solve(b, {.start_from_x = true}, vector_of({start, 0})); });
  };
  EXPECT_THAT(refusal_of([&] { subject->solve(vector_of({1, not_a_number})); }), HasSubstr("b holds a NaN"));
  EXPECT_THAT(refusal_of([&] { subject->solve(vector_of({1, 2, 3})); }), HasSubstr("3 elements"));
  EXPECT_THAT(from(std::numeric_limits<double>::infinity()), HasSubstr("start vector holds"));
  EXPECT_THAT(from(single() ? 1e30 : 1e200), HasSubstr("too large beside b"));
  expect_answer(subject->solve(b), vector_of({1, 1}), 3 * default_tolerance());
}

}  // namespace
}  // namespace warpsolve::testing
