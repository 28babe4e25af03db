// The Krylov methods against their definitions, and the choices of `automatic`.
#include <gmock/gmock.h>

#include "tests/conformance/problem.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

TEST_P(Conformance, LeastSquaresIteratesAreTheBestOfTheirKrylovSpace) {
  const Problem problem(complex());
  const Sparse& a = problem.a;
  const Vector& b = problem.inconsistent;
  const Vector gradient = a.adjoint() * b;
  const Map forward = [&](const Vector& v) -> Vector { return a * v; };
  const Map normal = [&](const Vector& v) -> Vector { return a.adjoint() * forward(v); };
  const auto subject = prepare(a);
  for_each_method(std::array{Method::lsqr, Method::cgls, Method::lsmr}, [&](Method method) {
    for (const int count : {1, 2, 6}) {
      const Vector right = method == Method::lsmr
                               ? best_in_krylov_space(normal, gradient, count, normal, gradient)
                               : best_in_krylov_space(normal, gradient, count, forward, b);
      const auto [summary, x] =
          subject->solve(b, {.method = method, .iterations = count, .record_history = true});
      EXPECT_EQ(summary.status, Status::completed);
      EXPECT_LE(relative_error(x, right), 100 * epsilon());
      ASSERT_EQ(summary.history.size(), count);
      EXPECT_NEAR(summary.history.back().residual_norm / (b - forward(right)).norm(), 1, 100 * epsilon());
      EXPECT_NEAR(summary.history.back().normal_residual_norm / (gradient - normal(right)).norm(), 1,
                  1000 * epsilon());
    }
  });
}

TEST_P(Conformance, CgMinimisesTheEnergyOfTheError) {
  // With A = C^H C, that is the length of C times the error.
  const Sparse c = Problem(complex()).a;
  const Sparse a = Sparse(c.adjoint()) * c;
  const Vector solution = random_vector(a.cols(), complex(), 2);
  const Vector b = a * solution;
  const Vector right = best_in_krylov_space([&](const Vector& v) -> Vector { return a * v; }, b, 5,
                                            [&](const Vector& v) -> Vector { return c * v; }, c* solution);
  EXPECT_LE(relative_error(prepare(a)->solve(b, {.method = Method::cg, .iterations = 5}).x, right),
            100 * epsilon());
}

TEST_P(Conformance, AutomaticChoosesByTheMatrixAndTheOptions) {
  const auto chosen = [](const Sparse& a, const SolveOptions& options) {
    const Vector b = random_vector(a.rows(), complex(), 1);
    const auto [summary, x] = prepare(a)->solve(b, options);
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_FALSE(summary.abandoned_method);
    EXPECT_LE(relative_error(x, least_squares(a, b, options.damp)), 30 * default_tolerance());
    return summary.method;
  };
  const Sparse hermitian = dominant_band(60, true, complex(), 1);
  EXPECT_EQ(chosen(hermitian, {}), Method::cg);
  EXPECT_EQ(chosen(-hermitian, {}), Method::cg);
  EXPECT_EQ(chosen(hermitian, {.damp = 1}), Method::lsmr);
  EXPECT_EQ(chosen(hermitian, {.momentum = 0.5}), Method::landweber);
  EXPECT_EQ(chosen(dominant_band(60, false, complex(), 1), {}), Method::bicgstab);
  EXPECT_EQ(chosen(Problem(complex()).a, {}), Method::lsmr);
}

TEST_P(Conformance, AutomaticFindsTheLeastNormSolutionOfASingularSystem) {
  const auto check = [](const Sparse& a, const Vector& b, std::optional<Method> abandoned) {
    const auto subject = prepare(a);
    const auto [summary, x] = subject->solve(b);
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_EQ(summary.method == Method::lsmr, abandoned.has_value());
    EXPECT_EQ(summary.abandoned_method, abandoned);
    EXPECT_LE(relative_error(x, least_squares(a, b)), 30 * default_tolerance());
    const Vector start = random_vector(a.cols(), complex(), 3);
    EXPECT_LE(relative_error(subject->solve(b, {.start_from_x = true}, start).x,
                             start + least_squares(a, b - a * start)),
              30 * default_tolerance());
  };
  check(diagonal_of({1, 2, 0}), vector_of({1, 1, 1}), {});
  // BiCGSTAB solves this one at once, with x = b.
  check(matrix_of({{1, 1}, {0, 0}}), vector_of({2, 0}), {});
  check(matrix_of({{1, 2, 3}, {2, 4, 6}, {1, 0, 1}}), vector_of({1, 1, 1}), Method::bicgstab);
}

TEST_P(Conformance, AMethodThatWasAskedForIsNeverReplaced) {
  const auto [summary, x] = prepare(diagonal_of({1, -1}))->solve(vector_of({1, 1}), {.method = Method::cg});
  EXPECT_EQ(summary.status, Status::breakdown);
  EXPECT_EQ(summary.method, Method::cg);
  EXPECT_FALSE(summary.stopped_by);
  EXPECT_TRUE(x.allFinite());
  EXPECT_THAT(summary.warnings, Contains(HasSubstr("lsmr takes any matrix")));
}

TEST_P(Conformance, TheSquareMethodsAreNeverSilentlyWrongOnASingularMatrix) {
  for (const int size : {4, 5, 14, 18, 24}) {
    Sparse ring(size, size);
    for (int i = 0; i < size; ++i) {
      ring.coeffRef(i, i) = 2;
      ring.coeffRef(i, (i + 1) % size) = -1;
      ring.coeffRef((i + 1) % size, i) = -1;
    }
    ring.makeCompressed();
    const Vector b = random_vector(size, complex(), size);
    const auto subject = prepare(ring);
    for_each_method(std::array{Method::cg, Method::bicgstab}, [&](Method method) {
      const Summary summary = subject->solve(b, {.method = method, .max_iterations = 500}).summary;
      EXPECT_FALSE(summary.has_answer()) << size << ' ' << to_string(summary.status);
    });
    // GMRES may reach a least-squares solution before it breaks down.
    const auto [summary, x] = subject->solve(b, {.method = Method::gmres, .max_iterations = 500});
    EXPECT_FALSE(summary.warnings.empty());
    if (summary.has_answer()) {
      EXPECT_LE(relative_error(ring * x, ring * least_squares(ring, b)), 1000 * default_tolerance());
    }
    EXPECT_LE(relative_error(subject->solve(b).x, least_squares(ring, b)), 1000 * default_tolerance());
  }
}

TEST_P(Conformance, KrylovMethodsStopBeforeRoundingRuinsASingularSystem) {
  const Sparse thin = Problem(complex()).a.leftCols(8);
  const Sparse a = thin * random_rows(
                              8, 50, [](int /*row*/) { return 1 << 20; }, false, 2)
                              .unaryExpr([](Number entry) { return Number(std::round(2 * entry.real())); });
  const Vector b = random_vector(a.rows(), complex(), 3);
  const auto subject = prepare(a);
  for_each_method(std::array{Method::lsqr, Method::lsmr, Method::cgls}, [&](Method method) {
    for (const SolveOptions& options :
         {SolveOptions{.method = method, .iterations = 500}, {.method = method, .tolerance = 0}}) {
      const auto [summary, x] = subject->solve(b, options);
      EXPECT_TRUE(summary.has_answer()) << to_string(summary.status);
      EXPECT_LE(relative_error(x, least_squares(a, b)), 1000 * epsilon());
    }
  });
}

TEST_P(Conformance, TheDiagonalPreconditionerKeepsTheAnswerAndSavesIterations) {
  const Eigen::VectorXd scales = random_scales(60, 3, 1);
  const Sparse a = scaled(scales, dominant_band(60, true, complex(), 2), scales);
  const Vector solution = random_vector(60, complex(), 3);
  const auto subject = prepare(a);
  for_each_method(all_methods, [&](Method method) {
    const auto [summary, x] =
        subject->solve(a * solution, {.method = method, .precondition = Preconditioner::diagonal});
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_LE(relative_error(x, solution), 100 * default_tolerance());
    EXPECT_EQ(
        subject->solve(a * solution, {.method = method, .max_iterations = summary.iterations}).summary.status,
        Status::iteration_limit);
  });
}

TEST_P(Conformance, TheConditionEstimateIsCloseAndFromBelow) {
  const auto subject = prepare(diagonal_of({1, 2, 3, 5, 8, 13, 21, 32}));
  for_each_method(
      std::array{Method::lsqr, Method::lsmr, Method::cgls, Method::cg, Method::minres}, [&](Method method) {
        const Summary summary = subject->solve(Vector::Ones(8), {.method = method}).summary;
        EXPECT_GT(summary.condition_estimate.value_or(0), (method == Method::minres ? 0.6 : 0.8) * 32);
        EXPECT_LT(summary.condition_estimate.value_or(0), 1.01 * 32);
        EXPECT_TRUE(summary.warnings.empty());
      });
  EXPECT_FALSE(subject->solve(Vector::Ones(8), {.method = Method::landweber}).summary.condition_estimate);
}

TEST_P(Conformance, NewValuesReplaceEverythingKnownOfTheOld) {
  const Sparse old = dominant_band(60, true, complex(), 1);
  const Sparse a = scaled(1024 * random_scales(60, 1, 2), old, Eigen::VectorXd::Ones(60));
  const Vector solution = random_vector(60, complex(), 3);
  const auto subject = prepare(old);
  const auto expect_solves = [&](const Sparse& matrix) {
    for (const SolveOptions& options : {SolveOptions{.precondition = Preconditioner::diagonal},
                                        {.method = Method::landweber},
                                        {.weights = sirt}}) {
      const auto [summary, x] = subject->solve(matrix * solution, options);
      EXPECT_LE(relative_error(x, solution), 10 * default_tolerance());
      EXPECT_FALSE(summary.abandoned_method || summary.step_was_reduced);
    }
  };
  expect_solves(old);
  subject->replace_values(a);
  expect_solves(a);
  Sparse bad = a;
  bad.coeffRef(7, 7) = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(refusal_of([&] { subject->replace_values(bad); }), HasSubstr("row 7, column 7"));
  EXPECT_THAT(refusal_of([&] { subject->replace_values(a.topRows(59)); }), HasSubstr("make a new Solver"));
  expect_solves(a);
}

}  // namespace
}  // namespace warpsolve::testing
