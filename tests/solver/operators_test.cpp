// Matrices that are given by their products.
#include <gmock/gmock.h>

#include <warpsolve/eigen.hpp>

#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

HostOperator<Number>::Apply product_with(const Sparse& a) {
  return [a](std::span<const Number> in, std::span<Number> out) {
    Vector::Map(out.data(), std::ssize(out)) = a * Vector::Map(in.data(), std::ssize(in));
  };
}

HostOperator<Number> operator_of(const Sparse& a) {
  return {a.rows(), a.cols(), product_with(a), product_with(a.adjoint())};
}

TEST(Operator, WorksWithEveryMethodAtAnyScale) {
  const Vector solution = random_vector(50, true, 2);
  for (const double scale : {1.0, 1e-200, 1e200}) {
    const Sparse a = scale * dominant_band(50, true, true, 1);
    Solver solver(operator_of(a));
    EXPECT_LE(solver.adjoint_error(), 1e-13);
    for_each_method(all_methods, [&](Method method) {
      Vector x(50);
      const Summary summary = solver.solve(Vector(a * solution), x, {.method = method});
      EXPECT_EQ(summary.status, Status::converged);
      EXPECT_TRUE(summary.warnings.empty());
      EXPECT_LE(relative_error(x, solution), 1e-9);
    });
  }
}

TEST(Operator, OneThatIsVouchedForSavesTheProductsOfItsChecks) {
  const Sparse a = dominant_band(50, true, true, 1);
  const Vector solution = random_vector(50, true, 2);
  int products = 0;
  const auto counted = [&, apply = product_with(a)](std::span<const Number> in, std::span<Number> out) {
    ++products;
    apply(in, out);
  };
  const auto products_for = [&](Method method, bool check) {
    products = 0;
    Vector x(50);
    Solver solver(HostOperator<Number>{50, 50, counted, counted}, {.check_operator = check});
    EXPECT_TRUE(solver.solve(Vector(a * solution), x, {.method = method, .noise = 1e-8}).has_answer());
    EXPECT_LE(relative_error(x, solution), 1e-7);
    return products;
  };
  for_each_method(all_methods,
                  [&](Method method) { EXPECT_LT(products_for(method, false), products_for(method, true)); });
}

TEST(Operator, OneThatIsVouchedForStillGetsTheMethodAndTheAdjointErrorThatItHas) {
  const Sparse a = dominant_band(50, false, true, 1);
  const Vector solution = random_vector(50, true, 2);
  Vector x(50);
  const SolverOptions unchecked{.check_operator = false};
  EXPECT_EQ(Solver(operator_of(a), unchecked).solve(Vector(a * solution), x).method, Method::bicgstab);
  EXPECT_LE(relative_error(x, solution), 1e-9);
  const HostOperator<Number> wrong{50, 50, product_with(a), product_with(a.transpose())};
  EXPECT_GT(Solver(wrong, unchecked).adjoint_error(), 1e-2);
  EXPECT_THROW((void)Solver(a, unchecked).solve(solution, x, {.method = Method::cg}), Error);
}

TEST(Operator, OneThatIsVouchedForHasItsErrorEstimated) {
  const Sparse a = dominant_band(50, true, true, 1);
  const Vector solution = random_vector(50, true, 2);
  Solver solver(operator_of(a), {.check_operator = false});
  solver.set_preconditioner(operator_of(Sparse(Vector(a.diagonal().cwiseInverse()).asDiagonal())));
  Vector x(50);
  const Summary summary = solver.solve(Vector(a * solution), x, {.method = Method::cg, .tolerance = 1e-3});
  EXPECT_GE(summary.error_estimate.value_or(0), relative_error(x, solution) / 3);
}

TEST(Operator, TakesWeightsDampingAndManyRightHandSides) {
  const Sparse a = random_rows(60, 25, [](int /*row*/) { return 6; }, true, 1);
  const Eigen::VectorXd weights = random_scales(60, 2, 2);
  const Eigen::MatrixXcd b = random_vector(180, true, 3).reshaped(60, 3);
  Solver solver(operator_of(a));
  for_each_method(least_squares_methods, [&](Method method) {
    Eigen::MatrixXcd x(25, 3);
    EXPECT_EQ(solver.solve_many(b, x, {.method = method, .damp = 0.5, .weights = weights}).size(), 3);
    for (int k = 0; k < 3; ++k)
      EXPECT_LE(relative_error(x.col(k), least_squares(a, b.col(k), 0.5, weights)), 1e-8);
  });
}

TEST(Operator, AMissingConjugateIsFoundAndWarnedOf) {
  const Sparse a = dominant_band(50, false, true, 1);
  Solver solver(HostOperator<Number>{50, 50, product_with(a), product_with(a.transpose())});
  EXPECT_GT(solver.adjoint_error(), 1e-2);
  Vector x(50);
  EXPECT_THAT(
      solver.solve(random_vector(50, true, 2), x, {.method = Method::lsqr, .max_iterations = 50}).warnings,
      Contains(HasSubstr("adjoint does not belong")));
}

TEST(Operator, ANaNOrAnExceptionFromACallbackEndsOnlyThatSolve) {
  const Sparse a = dominant_band(50, true, true, 1);
  const Vector b = random_vector(50, true, 2);
  int good_calls = 1000;
  bool throws = false;
  const auto flaky = [&, apply = product_with(a)](std::span<const Number> in, std::span<Number> out) {
    apply(in, out);
    if (good_calls-- > 0) return;
    if (throws) throw std::logic_error("the user's own");
    out[7] = std::numeric_limits<double>::quiet_NaN();
  };
  Solver solver(HostOperator<Number>{50, 50, flaky, flaky});
  Vector x(50);
  for_each_method(all_methods, [&](Method method) {
    good_calls = 1000;
    EXPECT_EQ(solver.solve(b, x, {.method = method}).status, Status::converged);
    good_calls = 5;
    throws = false;
    const Summary summary = solver.solve(b, x, {.method = method});
    EXPECT_FALSE(summary.has_answer());
    EXPECT_THAT(summary.warnings, Contains(HasSubstr("gave a NaN")));
    EXPECT_TRUE(x.allFinite());
    good_calls = 5;
    throws = true;
    EXPECT_THROW((void)solver.solve(b, x, {.method = method}), std::logic_error);
  });
}

TEST(Operator, IsSizedSoThatAPenaltyHidesNoError) {
  constexpr int size = 50;
  for (const double penalty : {1e12, 1e20}) {
    Sparse a(size, size);
    for (int i = 0; i < size; ++i) {
      a.insert(i, i) = i == 0 || i == size - 1 ? penalty : 2;
      if (i == 0) continue;
      a.insert(i, i - 1) = -1;
      a.insert(i - 1, i) = -1;
    }
    const Vector right = Vector::LinSpaced(size, 1, 3);
    Vector x(size);
    const Summary summary = Solver(HostOperator<Number>{size, size, product_with(a), product_with(a)})
                                .solve(Vector(a * right), x);
    EXPECT_LE(relative_error(x, right), 1e-6) << penalty;
    EXPECT_TRUE(summary.warnings.empty());
  }
}

TEST(Operator, OneNanAtAnyCallIsNeitherAnAnswerNorRemembered) {
  const Sparse a = dominant_band(20, true, true, 1);
  const Vector b = random_vector(20, true, 2);
  for (int bad_call = 2; bad_call < 40; ++bad_call) {
    int calls = 0;
    const auto forward = [&, product = product_with(a)](std::span<const Number> in, std::span<Number> out) {
      product(in, out);
      if (++calls == bad_call) out[0] = std::nan("");
    };
    Solver solver(HostOperator<Number>{20, 20, forward, product_with(a)});
    Vector x(20);
    const Summary first = solver.solve(b, x, {.method = Method::lsmr, .iterations = 3});
    EXPECT_TRUE(!first.has_answer() || std::isfinite(first.residual_norm)) << bad_call;
    calls = bad_call;
    EXPECT_THAT(solver.solve(b, x, {.method = Method::lsmr}).warnings, ::testing::IsEmpty()) << bad_call;
  }
}

TEST(Operator, WhatNeedsTheEntriesIsRefused) {
  const Sparse a = dominant_band(20, true, true, 1);
  Solver solver(operator_of(a));
  Vector x = Vector::Ones(20);
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(x, x, {.weights = sirt}); }), HasSubstr("as an array"));
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(x, x, {.precondition = Preconditioner::diagonal}); }),
              HasSubstr("inside its callbacks"));
  EXPECT_THAT(refusal_of([&] { solver.replace_values(a); }), HasSubstr("no values to replace"));
  EXPECT_THAT(refusal_of([&] { Solver(HostOperator<Number>{21, 20, product_with(a)}); }),
              HasSubstr("both callbacks"));
  EXPECT_THAT(refusal_of([&] { Solver(operator_of(a), {.backend = Backend::cuda}); }),
              HasSubstr("DeviceOperator"));
}

TEST(Operator, WithNoAdjointTakesTheSquareMethodsAndRefusesTheRest) {
  const Vector solution = random_vector(50, true, 2);
  Vector x(50);
  const auto solved_by = [&](const Sparse& a, Method method) {
    Solver solver(HostOperator<Number>{50, 50, product_with(a)});
    const Vector b = a * solution;
    const Summary summary = solver.solve(b, x, {.method = method});
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_THAT(summary.warnings, ::testing::IsEmpty());
    EXPECT_LE(relative_error(x, solution), 1e-8);
    EXPECT_NEAR(summary.residual_norm, (b - a * x).stableNorm(), 1e-14 * b.stableNorm());
    EXPECT_TRUE(std::isnan(summary.normal_residual_norm));
    return summary.method;
  };
  const Sparse hermitian = dominant_band(50, true, true, 1);
  const Sparse general = dominant_band(50, false, true, 1);
  for (const double scale : {1.0, 1e-200, 1e200}) {
    for_each_method(std::array{Method::cg, Method::minres, Method::bicgstab, Method::gmres},
                    [&](Method method) { EXPECT_EQ(solved_by(scale * hermitian, method), method); });
  }
  std::vector<double> signs(50, 1);
  std::fill_n(signs.begin(), 20, -2);
  EXPECT_EQ(solved_by(hermitian, Method::automatic), Method::cg);
  EXPECT_EQ(solved_by(diagonal_of(signs), Method::automatic), Method::minres);
  EXPECT_EQ(solved_by(general, Method::automatic), Method::gmres);

  Solver solver(HostOperator<Number>{50, 50, product_with(general)});
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(solution, x, {.method = Method::minres}); }),
              HasSubstr("Hermitian"));
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(solution, x, {.damp = 1}); }),
              HasSubstr("needs the operator's adjoint"));
  EXPECT_THAT(refusal_of([&] { solver.multiply_adjoint(solution, x); }), HasSubstr("no adjoint"));
  EXPECT_THAT(refusal_of([&] { (void)solver.matrix_norm(); }), HasSubstr("adjoint"));
  EXPECT_THAT(refusal_of([&] { (void)solver.adjoint_error(); }), HasSubstr("no adjoint"));
}

TEST(Operator, IsCalledAtMostEightTimesBeyondItsIterations) {
  const Sparse a = dominant_band(400, true, true, 1);
  const Vector b = random_vector(400, true, 2);
  for_each_method(krylov_methods, [&](Method method) {
    for (const bool preconditioned : {false, true}) {
      int calls = 0;
      const auto counted = [&, product = product_with(a)](std::span<const Number> in, std::span<Number> out) {
        ++calls;
        product(in, out);
      };
      Solver solver(HostOperator<Number>{400, 400, counted, counted});
      if (preconditioned) solver.set_preconditioner(dominant_band(400, true, true, 3));
      Vector x(400);
      const Summary summary = solver.solve(
          b, x, {.method = method, .restart = method == Method::gmres ? std::optional(2) : std::nullopt});
      const int each = method == Method::cg || method == Method::minres || method == Method::gmres ? 1 : 2;
      EXPECT_EQ(summary.status, Status::converged);
      EXPECT_LE(calls, each * summary.iterations + 8);
      EXPECT_LE(summary.matrix_norm.value_or(0), 1.001 * spectral_norm(a, 300));
    }
  });
}

TEST(Operator, MayChangeBeforeItsFirstSolve) {
  const Sparse a = dominant_band(50, true, true, 1);
  HostOperator<Number> current = operator_of(dominant_band(50, false, true, 2));
  Solver solver(HostOperator<Number>{50, 50, std::ref(current.forward), std::ref(current.adjoint)});
  current = operator_of(a);
  Vector x(50);
  EXPECT_THAT(solver.solve(random_vector(50, true, 3), x, {.method = Method::cg}).warnings,
              ::testing::IsEmpty());
}

TEST(Operator, TheAutomaticStepRecoversFromALowEstimate) {
  const Sparse a = random_rows(60, 40, [](int /*row*/) { return 8; }, true, 3);
  const Vector right = random_vector(40, true, 4);
  const Vector b = a * right;
  // The operator grows once its norm has been estimated.
  HostOperator<Number> current = operator_of(0.4 * a);
  Solver solver(HostOperator<Number>{60, 40, std::ref(current.forward), std::ref(current.adjoint)});
  Vector x(40);
  EXPECT_FALSE(solver.solve(b, x, {.method = Method::landweber}).step_was_reduced);
  current = operator_of(a);
  const Summary summary = solver.solve(b, x, {.method = Method::landweber});
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_TRUE(summary.step_was_reduced);
  EXPECT_LE(relative_error(x, right), 1e-8);
}

}  // namespace
}  // namespace warpsolve::testing
