// Damping, weights, l1, bounds, cones and the noise level, against direct solutions and optimality
// conditions.
#include <gmock/gmock.h>

#include "tests/conformance/problem.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr std::array preconditioners{Preconditioner::none, Preconditioner::diagonal};
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Some are zero.
Eigen::VectorXd some_weights(Eigen::Index rows, unsigned seed) {
  Eigen::VectorXd weights = 3 * random_scales(rows, 3, seed);
  for (Eigen::Index i = seed; i < rows; i += 17) weights[i] = 0;
  return weights;
}

/// Minus the gradient of the objective's smooth part.
Vector descent(const Sparse& a, const Vector& b, const Vector& x, double damp,
               const Eigen::VectorXd& weights) {
  return a.adjoint() * Vector((b - a * x).array() * weights.array()) - damp * damp * x;
}

TEST_P(Conformance, DampingAndWeightsMeanTheSameInEveryMethodAndMayChange) {
  const Problem problem(complex());
  const Vector& b = problem.inconsistent;
  const Vector start = random_vector(40, complex(), 4);
  const auto subject = prepare(problem.a);
  const auto check = [&](double damp, const Weights& given, const Eigen::VectorXd& weights) {
    const Vector right = least_squares(problem.a, b, damp, weights);
    const double misfit = std::sqrt(weights.dot((b - problem.a * right).cwiseAbs2()));
    for_each_method(least_squares_methods, [&](Method method) {
      for (const Preconditioner precondition : preconditioners) {
        const auto [summary, x] = subject->solve(b,
                                                 {.method = method,
                                                  .damp = damp,
                                                  .weights = given,
                                                  .precondition = precondition,
                                                  .start_from_x = true},
                                                 start);
        EXPECT_EQ(summary.status, Status::converged);
        EXPECT_LE(relative_error(x, right), 200 * default_tolerance());
        EXPECT_NEAR(summary.residual_norm / misfit, 1, 30 * default_tolerance());
        EXPECT_FALSE(summary.step_was_reduced);
      }
    });
  };
  check(1.5, {}, Eigen::VectorXd::Ones(90));
  check(0, Reals(some_weights(90, 1), single()).weights(), some_weights(90, 1));
  check(40, Reals(4096 * some_weights(90, 2), single()).weights(), 4096 * some_weights(90, 2));
  const Eigen::ArrayXd sums = problem.a.cwiseAbs() * Eigen::VectorXd::Ones(40);
  check(0.25, sirt, (sums > 0).select(1 / sums, 0));
}

Number left_by_l1(Number g, Number x, double l1) {
  return x == 0.0 ? std::polar(std::max(0.0, std::abs(g) - l1), std::arg(g)) : g - l1 * x / std::abs(x);
}

TEST_P(Conformance, L1AndBoundsMeetTheirOptimalityConditions) {
  const Problem problem(complex());
  const Eigen::VectorXd weights = some_weights(90, 1);
  const Reals given_weights(weights, single());
  Eigen::VectorXd lower = -random_scales(40, 3, 2) / 32;
  lower[3] = -infinity;
  lower[4] = 0.125;
  const Reals given_lower(lower, single());
  constexpr double upper = 0.125;
  const auto subject = prepare(problem.a);
  for (const Preconditioner precondition : preconditioners) {
    for (const double l1 : {0.0, 5.0}) {
      const bool bounded = !complex();
      const auto [summary, x] =
          subject->solve(problem.inconsistent, {.method = Method::landweber,
                                                .damp = 0.5,
                                                .weights = given_weights.weights(),
                                                .l1 = l1,
                                                .lower = bounded ? given_lower.bound() : Bound(),
                                                .upper = bounded ? Bound(upper) : Bound(),
                                                .precondition = precondition});
      EXPECT_EQ(summary.status, Status::converged);
      const Vector g = descent(problem.a, problem.inconsistent, x, 0.5, weights);
      const double allowed = 2 * default_tolerance() * summary.matrix_norm.value_or(0) * summary.rhs_norm;
      int at_zero = 0;
      int at_bound = 0;
      for (int j = 0; j < 40; ++j) {
        // What the l1 term's subgradient cannot cancel must push against a bound.
        Number rest = left_by_l1(g[j], x[j], l1);
        if (bounded) {
          ASSERT_TRUE(lower[j] <= x[j].real() && x[j].real() <= upper) << j;
          if (x[j].real() == (rest.real() < 0 ? lower[j] : upper)) {
            rest = 0;
            ++at_bound;
          }
        }
        at_zero += x[j] == 0.0 ? 1 : 0;
        EXPECT_LE(std::abs(rest), allowed) << j;
      }
      EXPECT_EQ(at_zero > 1, l1 > 0);
      EXPECT_EQ(at_bound > 1, bounded);
    }
  }
}

TEST_P(Conformance, L1ShrinksTheMagnitudeAndKeepsThePhase) {
  const Number phase = complex() ? Number(0.6, -0.8) : Number(-1);
  const Vector x = prepare(matrix_of({{1, 0}, {0, 1}}))->solve(vector_of({5.0 * phase, phase}), {.l1 = 2}).x;
  EXPECT_LE(std::abs(x[0] - 3.0 * phase), 10 * default_tolerance());
  EXPECT_EQ(x[1], 0.0);
}

TEST_P(Conformance, ConesMeetTheirOptimalityConditions) {
  const std::vector<std::int64_t> sizes{1, 3, 150, 2, 1, 32, 33, 4, 14};
  const Sparse a =
      scaled(Eigen::VectorXd::Ones(240), dominant_band(240, false, complex(), 1), random_scales(240, 1, 2));
  const Vector b = random_vector(240, complex(), 3);
  const auto subject = prepare(a);
  if (complex()) {
    EXPECT_THAT(refusal_of([&] { subject->solve(b, {.cones = sizes}); }), HasSubstr("need a real x"));
    return;
  }
  for (const Preconditioner precondition : preconditioners) {
    const auto [summary, x] =
        subject->solve(b, {.damp = 0.5, .cones = sizes, .precondition = precondition, .start_from_x = true},
                       random_vector(240, false, 4));
    EXPECT_EQ(summary.status, Status::converged);
    // x and the gradient both lie in the cones, and are orthogonal.
    const Vector gradient = -descent(a, b, x, 0.5, Eigen::VectorXd::Ones(240));
    const double allowed = 3 * default_tolerance() * summary.matrix_norm.value_or(0) * b.norm();
    std::int64_t head = 0;
    for (const std::int64_t size : sizes) {
      const auto margin = [&](const Vector& v) {
        return v[head].real() - v.segment(head + 1, size - 1).norm();
      };
      EXPECT_GE(margin(x), -4 * epsilon() * x.norm());
      EXPECT_GE(margin(gradient), -allowed);
      head += size;
    }
    EXPECT_LE(std::abs(x.dot(gradient)), allowed * x.norm());
    EXPECT_GT(gradient.norm(), 1);
  }
}

TEST_P(Conformance, TheNoiseLevelStopsAtTheFirstIterateWithinIt) {
  const Problem problem(complex());
  const Vector noise = 0.05 * problem.inconsistent;
  const Vector b = problem.consistent + noise;
  const auto subject = prepare(problem.a);
  for_each_method(least_squares_methods, [&](Method method) {
    const auto [summary, x] = subject->solve(b, {.method = method, .noise = noise.norm()});
    EXPECT_EQ(summary.status, Status::noise_level);
    EXPECT_LE((b - problem.a * x).norm(), noise.norm() * (1 + 1e-4));
    // Landweber sees each residual an iteration late.
    const std::int64_t earlier = summary.iterations - (method == Method::landweber ? 3 : 1);
    EXPECT_GT(subject->solve(b, {.method = summary.method, .iterations = earlier}).summary.residual_norm,
              noise.norm());

    const Solution at_once = subject->solve(b, {.method = method, .noise = 2 * b.norm()});
    EXPECT_EQ(at_once.summary.status, Status::noise_level);
    EXPECT_TRUE(at_once.x.isZero(0));
    const Summary missed = subject->solve(b, {.method = method, .noise = noise.norm() / 10}).summary;
    EXPECT_EQ(missed.status, Status::converged);
    EXPECT_THAT(missed.warnings, Contains(HasSubstr("above the noise level")));
  });
}

}  // namespace
}  // namespace warpsolve::testing
