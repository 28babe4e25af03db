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
  const auto subject = prepare(matrix_of({{1}, {unit}}));
  for_each_method(least_squares_methods, [&](Method method) {
    expect_answer(subject->solve(vector_of({x, unit * x}), {.method = method}), vector_of({x}),
                  2 * default_tolerance());
  });
}

TEST_P(Conformance, AnInconsistentSystemGivesLeastSquares) {
  const Number unit = complex() ? Number(0, 1) : Number(-1);
  const auto subject = prepare(matrix_of({{2.0 * unit}, {0}}));
  for_each_method(least_squares_methods, [&](Method method) {
    const Solution found = subject->solve(vector_of({4, 1}), {.method = method});
    expect_answer(found, vector_of({2.0 / unit}), default_tolerance());
    EXPECT_EQ(found.summary.stopped_by, StoppingTest::normal_residual);
    EXPECT_NEAR(found.summary.residual_norm, 1, 10 * epsilon());
    EXPECT_TRUE(found.summary.warnings.empty());
  });
}

TEST_P(Conformance, AZeroRightHandSideGivesZeroFromAnyStart) {
  const auto check = [](const Sparse& a, std::span<const Method> methods) {
    const auto subject = prepare(a);
    for_each_method(methods, [&](Method method) {
      expect_answer(
          subject->solve(Vector::Zero(a.rows()), {.method = method, .start_from_x = true}, vector_of({5, 6})),
          Vector::Zero(2), 0);
    });
  };
  check(matrix_of({{1, 2}, {0, 3}, {4, 0}}), least_squares_methods);
  check(matrix_of({{2, 1}, {1, 3}}), all_methods);
}

TEST_P(Conformance, IterationsAfterExactConvergenceDoNoHarm) {
  const auto subject = prepare(matrix_of({{4, 0}, {0, 4}}));
  const Vector b = vector_of({8, 12});
  const Vector x = vector_of({2, 3});
  expect_answer(subject->solve(b, {.step = 1.0 / 16}), x, 0);
  for_each_method(all_methods, [&](Method method) {
    expect_answer(subject->solve(b, {.method = method}), x, default_tolerance());
    expect_answer(subject->solve(b, {.method = method, .start_from_x = true}, x), x, 0);
    const Solution counted = subject->solve(b, {.method = method, .iterations = 300});
    EXPECT_TRUE(counted.summary.has_answer());
    EXPECT_LE(relative_error(counted.x, x), 4 * epsilon());
  });
}

TEST_P(Conformance, DampingActsOnXAndNotOnItsChange) {
  const auto subject = prepare(matrix_of({{1}}));
  for_each_method(least_squares_methods, [&](Method method) {
    expect_answer(
        subject->solve(vector_of({10}), {.method = method, .damp = 2, .start_from_x = true}, vector_of({5})),
        vector_of({2}), 3 * default_tolerance());
  });
}

TEST_P(Conformance, AnUnderdeterminedSystemGivesTheLeastNorm) {
  const auto subject = prepare(matrix_of({{1, 1}}));
  for_each_method(least_squares_methods, [&](Method method) {
    expect_answer(subject->solve(vector_of({2}), {.method = method}), vector_of({1, 1}), default_tolerance());
  });
}

TEST_P(Conformance, ScaleDoesNotMatter) {
  const double far = single() ? 1e36 : 1e300;
  const std::vector<std::pair<double, double>> scales{{1, 1e20},  {1, 1e-25},         {1, far}, {1, 1 / far},
                                                      {far, far}, {1 / far, 1 / far}, {far, 1}, {1 / far, 1}};
  for (const auto& scale : scales) {
    const double of_a = scale.first;
    const double of_b = scale.second;
    SCOPED_TRACE(::testing::Message() << of_a << " A, " << of_b << " b");
    const auto subject = prepare(matrix_of({{of_a, 0}, {0, 2 * of_a}}));
    for_each_method(all_methods, [&](Method method) {
      for (const Preconditioner precondition : {Preconditioner::none, Preconditioner::diagonal}) {
        const Solution found =
            subject->solve(vector_of({3 * of_b, 4 * of_b}), {.method = method, .precondition = precondition});
        expect_answer(found, vector_of({3 * of_b / of_a, 2 * of_b / of_a}), 3 * default_tolerance());
        EXPECT_NEAR(found.summary.rhs_norm / of_b, 5, 10 * epsilon());
        EXPECT_NEAR(found.summary.matrix_norm.value_or(0) / of_a, 2, 1e-3);
      }
    });
  }
}

TEST_P(Conformance, AnAnswerBeyondTheScalarsRangeIsNoAnswer) {
  const double far = single() ? 1e30 : 1e200;
  for (const double scale : {far, 1 / far}) {
    const auto subject = prepare(matrix_of({{scale}}));
    for_each_method(all_methods, [&](Method method) {
      for (const std::int64_t limit : {1, 1000}) {
        const Solution found =
            subject->solve(vector_of({1 / scale}), {.method = method, .max_iterations = limit});
        EXPECT_EQ(found.summary.status, Status::breakdown);
        EXPECT_TRUE(found.x.allFinite());
      }
    });
  }
}

TEST_P(Conformance, AFarStartOnAHugeMatrixIsRefusedOrSolved) {
  const auto subject = prepare(matrix_of({{1e30, 1e30}, {1e30, 2e30}}));
  const Vector b = vector_of({2e20, 3e20});
  for_each_method(all_methods, [&](Method method) {
    const auto from = [&](double start) {
      return subject->solve(b, {.method = method, .start_from_x = true}, vector_of({start, start}));
    };
    const Solution found = from(1);
    EXPECT_TRUE(found.summary.has_answer());
    EXPECT_LE(relative_error(found.x, vector_of({1e-10, 1e-10})), 10 * default_tolerance());
    if (single()) {
      EXPECT_THAT(refusal_of([&] { from(1e5); }), HasSubstr("too large beside b"));
    }
  });
  EXPECT_NEAR(subject->matrix_norm(), 2.618e30, 1e27);
}

TEST_P(Conformance, TheAutomaticStepFindsAnIsolatedSingularValue) {
  Sparse a(10000, 10000);
  a.setIdentity();
  a *= 0.8;
  a.coeffRef(0, 0) = 1;
  const auto subject = prepare(a);
  for_each_method(all_methods, [&](Method method) {
    const Solution found = subject->solve(a * Vector::Ones(10000), {.method = method});
    expect_answer(found, Vector::Ones(10000), 2 * default_tolerance());
    EXPECT_EQ(found.summary.step.value_or(1) < 1, method == Method::landweber);
  });
  EXPECT_NEAR(subject->matrix_norm(), 1, 1e-3);
}

TEST_P(Conformance, EmptyMatricesHaveAnswers) {
  for (const auto& [rows, cols] : {std::pair{3, 2}, {3, 3}, {0, 2}, {0, 0}, {3, 0}}) {
    SCOPED_TRACE(::testing::Message() << rows << " x " << cols);
    const auto subject = prepare(Sparse(rows, cols));
    const Vector b = vector_of({1, 2, 2}).head(rows);
    const Vector zero = Vector::Zero(cols);
    for_each_method(least_squares_methods, [&](Method method) {
      for (const SolveOptions& options :
           {SolveOptions{.method = method},
            {.method = method, .damp = 1, .precondition = Preconditioner::diagonal}}) {
        const Solution found = subject->solve(b, options);
        expect_answer(found, zero, 0);
        EXPECT_EQ(found.summary.residual_norm, b.norm());
      }
      expect_answer(subject->solve(b, {.method = method, .weights = sirt}), zero, 0);
    });
    EXPECT_TRUE(subject->multiply(zero, false) == Vector::Zero(rows));
    EXPECT_TRUE(subject->multiply(b, true) == zero);
  }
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
