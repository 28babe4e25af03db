// Total variation, smoothness, priors, a real x, factors for each element, a prox, and stacks.
#include <gmock/gmock.h>

#include "tests/conformance/images.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int pixels = 36;

/// Fewer rows than pixels, of an image with two levels.
Objective undersampled(bool complex, unsigned seed = 1) {
  const Sparse a = random_rows(30, pixels, [](int) { return 12; }, complex, seed);
  const Vector image =
      Vector::NullaryExpr(pixels, [](Eigen::Index j) { return j % 6 < 3 && j > 11 ? 1.0 : 0.0; });
  return {a, a * image + random_vector(30, complex, seed + 1) / 8};
}

Vector factors(unsigned seed) {
  Vector values = random_scales(pixels, 3, seed) / 4;
  values[seed] = 0;
  return values;
}

void expect_answer(const Solution& found, const Vector& right, double accuracy) {
  EXPECT_EQ(found.summary.status, Status::converged);
  EXPECT_THAT(found.summary.warnings, IsEmpty());
  EXPECT_LE(relative_error(found.x, right), accuracy);
}

TEST_P(Imaging, TotalVariationFindsItsMinimiserOnAnyGrid) {
  Objective objective = undersampled(complex());
  const auto subject = prepare(Sparse(objective.a.sparseView()));
  for (const auto& shape :
       std::vector<std::vector<std::int64_t>>{{36}, {6, 6}, {1, 4, 9}, {3, 4, 3}, {2, 3, 2, 3}}) {
    for (const double tv : {0.05, 0.4}) {
      SCOPED_TRACE(::testing::Message() << shape.size() << " axes, tv " << tv);
      objective.shape = shape;
      objective.tv = tv;
      const Vector right = objective.minimiser();
      const double allowed = single() ? 2e-3 : 1e-4;
      expect_answer(subject->solve(objective.b, {.shape = shape, .tv = tv}), right, allowed);
      // With its fewer dual steps, which momentum could keep circling.
      EXPECT_LE(relative_error(subject->solve(objective.b, {.iterations = 1500, .shape = shape, .tv = tv}).x,
                               right),
                allowed);
    }
  }
}

TEST_P(Imaging, TotalVariationDoesNotCircleWhereTheMatrixHoldsXLoosely) {
  Objective objective{Eigen::MatrixXcd::Identity(100, 100), random_vector(100, complex(), 1)};
  objective.a(0, 0) = 10;
  // So much variation flattens x.
  const Number level = objective.a.diagonal().dot(objective.b) / objective.a.squaredNorm();
  const auto subject = prepare(Sparse(objective.a.sparseView()));
  // Nor may it burst out again, long after it has settled.
  for (const int iterations : {1500, 2000, 2500, 5000}) {
    const Solution found =
        subject->solve(objective.b, {.iterations = iterations, .shape = {10, 10}, .tv = 100});
    EXPECT_LE(relative_error(found.x, Vector::Constant(100, level)), 1e-3) << iterations;
  }
}

TEST_P(Imaging, AFlatImageThatFitsExactlyIsAnAnswerWithNoWarning) {
  for (const unsigned seed : {1, 2, 3}) {
    const Sparse a = random_rows(90, pixels, [](int) { return 12; }, complex(), seed);
    const Vector flat = Vector::Ones(pixels);
    expect_answer(prepare(a)->solve(a * flat, {.shape = {6, 6}, .tv = 0.1}), flat, accuracy());
  }
}

TEST_P(Imaging, EveryTermGoesWithTheOthersAtAnyScale) {
  Objective objective = undersampled(complex());
  objective.weights = random_scales(30, 2, 3);
  objective.damp = 0.25 * factors(4).real();
  objective.prior = random_vector(pixels, complex(), 5);
  objective.l1 = 0.125 * factors(6).real();
  objective.shape = {6, 6};
  objective.smooth = 0.25;
  objective.tv = 0.125;
  objective.lower = 0;
  objective.real = true;
  const Vector right = objective.minimiser();
  const Reals weights(objective.weights, single());
  const Held damp({factors(4)}, real_scalar());
  const Held l1({factors(6)}, real_scalar());
  const double far = single() ? 0x1p40 : 0x1p200;
  for (const auto& [of_a, of_x] : {std::pair(1.0, 1.0), {far, 1 / far}, {1 / far, 1.0}, {1.0, far}}) {
    SCOPED_TRACE(::testing::Message() << "A times " << of_a << ", x times " << of_x);
    const Held prior({of_x * objective.prior}, GetParam().scalar);
    const double slope = of_a * of_a * of_x;
    const Solution found =
        prepare(Sparse((of_a * objective.a).sparseView()))
            ->solve(of_a * of_x * objective.b, {.damp = 0.25 * of_a,
                                                .weights = weights.weights(),
                                                .l1 = 0.125 * slope,
                                                .lower = 0.0,
                                                .shape = {6, 6},
                                                .tv = 0.125 * slope,
                                                .smooth = 0.25 * of_a,
                                                .prior = Prior(prior.array()),
                                                .real = true,
                                                .damp_factors = ElementFactors(damp.array()),
                                                .l1_factors = ElementFactors(l1.array())});
    expect_answer(found, of_x * right, single() ? 2e-3 : 1e-4);
    EXPECT_TRUE(found.x.imag().isZero(0));
    EXPECT_GE(found.x.real().minCoeff(), 0);
    const double misfit = std::sqrt(objective.weights.dot((objective.b - objective.a * right).cwiseAbs2()));
    EXPECT_NEAR(found.summary.residual_norm / (of_a * of_x * misfit), 1, 1e-2);
    EXPECT_EQ(found.summary.setup.rows, 30);
    EXPECT_EQ(found.summary.setup.scalar, GetParam().scalar);
  }
}

TEST_P(Imaging, QuadraticTermsMeanTheSameInEveryMethodAndMayChange) {
  Objective objective = undersampled(complex());
  const auto subject = prepare(Sparse(objective.a.sparseView()));
  objective.shape = {4, 9};
  objective.weights = objective.a.rowwise().squaredNorm().cwiseInverse();
  for (const unsigned seed : {1, 2, 3}) {
    const double damp = 0.125 * seed;
    objective.real = seed == 2;
    objective.smooth = seed == 1 ? 0 : 0.5 / seed;
    objective.prior = random_vector(pixels, complex(), seed);
    objective.damp = damp * factors(seed).real();
    const Held prior({objective.prior}, GetParam().scalar);
    const Held each({factors(seed)}, real_scalar());
    for_each_method(least_squares_methods, [&](Method method) {
      const Solution found = subject->solve(objective.b, {.method = method,
                                                          .damp = damp,
                                                          .weights = row_norms,
                                                          .shape = objective.shape,
                                                          .smooth = objective.smooth,
                                                          .prior = Prior(prior.array()),
                                                          .real = objective.real,
                                                          .damp_factors = ElementFactors(each.array())});
      expect_answer(found, objective.minimiser(), accuracy());
      EXPECT_EQ(found.summary.damp, damp);
    });
  }
  objective.a *= 2;
  subject->replace_values(objective.a.sparseView());
  objective = {.a = objective.a, .b = objective.b, .shape = {4, 9}, .smooth = 1, .real = true};
  expect_answer(subject->solve(objective.b, {.shape = {4, 9}, .smooth = 1, .real = true}),
                objective.minimiser(), accuracy());
}

TEST_P(Imaging, DampingTooSlightToActStillLeavesThePriorWhereTheMatrixSaysNothing) {
  const Held prior({vector_of({5, -3})}, GetParam().scalar);
  const Solution found =
      prepare(matrix_of({{1, 1}}))->solve(vector_of({4}), {.damp = 1e-12, .prior = Prior(prior.array())});
  EXPECT_TRUE(found.summary.has_answer());
  EXPECT_LE(relative_error(found.x, vector_of({6, -2})), accuracy());
}

TEST_P(Imaging, TotalVariationTooSlightToActIsNoSilentAnswer) {
  // Of all the x that fit, (1, 1) varies least, and (0.6, 1.2) is the nearest to the start.
  const Solution found = prepare(matrix_of({{1, 2}, {1, 2}}))
                             ->solve(vector_of({2, 4}), {.max_iterations = 3000, .shape = {2}, .tv = 1e-12});
  EXPECT_TRUE(relative_error(found.x, vector_of({1, 1})) < 1e-2 || !found.summary.warnings.empty());
}

TEST_P(Imaging, AProxThatShrinksIsAnL1Term) {
  Objective objective = undersampled(complex());
  objective.l1.setConstant(0.25);
  objective.damp.setConstant(0.25);
  constexpr double of_a = 0x1p10;
  constexpr double of_x = 0x1p-20;
  const Prox prox = detail::with_scalar(GetParam().scalar, [&]<class T>(T /*scalar*/) {
    return host_prox<T>([](std::span<T> z, double step) {
      for (T& element : z) {
        element *= static_cast<detail::RealOf<T>>(
            std::fmax(0.0, 1 - step * 0.25 * of_a * of_a * of_x / std::abs(element)));
      }
    });
  });
  expect_answer(prepare(Sparse((of_a * objective.a).sparseView()))
                    ->solve(of_a * of_x * objective.b, {.damp = 0.25 * of_a, .prox = prox}),
                of_x * objective.minimiser(), single() ? 2e-3 : 1e-4);
}

TEST_P(Imaging, AProxMayHoldXFarFromBAndHidesNoSmallColumn) {
  const auto prox_of = [](double least) {
    return detail::with_scalar(GetParam().scalar, [=]<class T>(T /*scalar*/) {
      return host_prox<T>([=](std::span<T> z, double /*step*/) {
        for (T& element : z) element = std::max(std::real(element), static_cast<detail::RealOf<T>>(least));
      });
    });
  };
  const Solution held =
      prepare(matrix_of({{1, 2}, {3, 1}, {1, 1}}))->solve(Vector::Zero(3), {.prox = prox_of(1)});
  expect_answer(held, Vector::Ones(2), accuracy());
  const double large = single() ? 3e3 : 1e8;
  const Solution uneven = prepare(diagonal_of({large, 1}))
                              ->solve(vector_of({large, 1}), {.max_iterations = 5000, .prox = prox_of(-9)});
  EXPECT_TRUE(relative_error(uneven.x, Vector::Ones(2)) < 1e-2 || !uneven.summary.warnings.empty());
}

TEST_P(Imaging, EachRightHandSideMayHaveItsOwnTerms) {
  Objective objective = undersampled(complex());
  const auto subject = prepare(Sparse(objective.a.sparseView()));
  std::vector<Vector> b;
  std::vector<Vector> weights;
  std::vector<Vector> priors;
  for (const unsigned seed : {1, 2, 3}) {
    b.push_back(random_vector(30, complex(), seed));
    weights.emplace_back(random_scales(30, 2, seed));
    priors.push_back(random_vector(pixels, complex(), seed + 3));
  }
  const Held all_weights(weights, real_scalar());
  const Held all_priors(priors, GetParam().scalar);
  const std::vector<double> dampings{0.5, 0.5, 2};
  for (const bool weighted : {false, true}) {
    const auto found = subject->solve_many(b, {.weights = weighted ? Weights(all_weights.array()) : Weights(),
                                               .prior = Prior(all_priors.array()),
                                               .dampings = dampings});
    for (int k = 0; k < 3; ++k) {
      objective.b = b[k];
      objective.prior = priors[k];
      objective.damp.setConstant(dampings[k]);
      if (weighted) objective.weights = weights[k].real();
      expect_answer(found[k], objective.minimiser(), accuracy());
      EXPECT_EQ(found[k].summary.damp, dampings[k]);
    }
  }
  const std::vector<double> noises{0.6 * b[0].norm(), 0.1 * b[1].norm(), 0.3 * b[2].norm()};
  const auto stopped = subject->solve_many(b, {.noises = noises});
  for (int k = 0; k < 3; ++k) {
    EXPECT_EQ(stopped[k].summary.status, Status::noise_level);
    EXPECT_EQ(stopped[k].summary.iterations, subject->solve(b[k], {.noise = noises[k]}).summary.iterations);
  }
  b[2][7] = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(refusal_of([&] { subject->solve_many(b, {.dampings = dampings}); }),
              HasSubstr("column 3 of b"));
}

TEST_P(Imaging, WhatDoesNotFitOrCombineIsRefusedByName) {
  const Objective objective = undersampled(complex());
  const auto subject = prepare(Sparse(objective.a.sparseView()));
  const Held prior({objective.prior}, GetParam().scalar);
  const Held short_prior({objective.b}, GetParam().scalar);
  const Held negative({-factors(1)}, real_scalar());
  const std::vector<std::pair<SolveOptions, std::string>> cases{
      {{.shape = {5, 7}, .tv = 1}, "the shape 5 x 7 has 35 elements, but x has 36"},
      {{.shape = {1LL << 32, 1LL << 32}}, "but x has 36"},
      {{.shape = {2, 2, 3, 3, 1}}, "from 1 to 4"},
      {{.tv = 1}, "needs the shape"},
      {{.method = Method::lsmr, .shape = {36}, .tv = 1}, "use landweber"},
      {{.method = Method::sirt, .damp = 1}, "landweber takes them all"},
      {{.subsets = 2}, "sirt and mlem"},
      {{.prior = Prior(prior.array())}, "give a damping"},
      {{.damp = 1, .prior = Prior(short_prior.array())}, "the prior has 30 elements"},
      {{.damp = 1, .damp_factors = ElementFactors(negative.array())}, "not negative"},
      {{.l1 = 1, .l1_factors = ElementFactors(negative.array())}, "not negative"},
      {{.l1 = 1, .damp_rule = DampingRule::gcv}, "give one damping"},
      {{.damp_rule = DampingRule::discrepancy}, "needs the noise level"},
      {{.dampings = {1, 2}}, "2 dampings"},
      {{.noises = {1, 2}}, "2 noise levels"}};
  for (const auto& [options, cause] : cases)
    EXPECT_THAT(refusal_of([&] { subject->solve(objective.b, options); }), HasSubstr(cause));
}

}  // namespace
}  // namespace warpsolve::testing
