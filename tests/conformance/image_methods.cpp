// SIRT and MLEM against plain loops, and the dampings that a hybrid run chooses or lists.
#include <gmock/gmock.h>

#include "tests/conformance/images.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int rays = 700;
constexpr int pixels = 90;

/// Some rows are empty, and so is the last column.
Sparse scanner(bool complex) {
  Sparse a = random_rows(rays, pixels - 1, [](int i) { return i % 50 == 7 ? 0 : 3 + i % 9; }, complex, 1);
  a.conservativeResize(rays, pixels);
  return a;
}

std::vector<std::int64_t> uneven_subsets(int count) {
  std::vector<std::int64_t> subsets(rays);
  for (int i = 0; i < rays; ++i) subsets[i] = i * i / 7 % count;
  return subsets;
}

Eigen::ArrayXd inverse_or_zero(const Eigen::ArrayXd& sums) { return (sums > 0).select(1 / sums, 0); }

/// Calls step(1 for each row of a subset, and 0 for the rest) for each subset of each pass.
void for_each_subset(const std::vector<std::int64_t>& subsets, int passes,
                     const std::function<void(const Eigen::ArrayXd&)>& step) {
  for (int pass = 0; pass < passes; ++pass) {
    for (int subset = 0; subset <= std::ranges::max(subsets); ++subset) {
      step(Eigen::ArrayXd::NullaryExpr(rays,
                                       [&](Eigen::Index i) { return subsets[i] == subset ? 1.0 : 0.0; }));
    }
  }
}

TEST_P(Imaging, SirtGivesThePlainLoopsIterates) {
  const double scale = single() ? 0x1p-40 : 0x1p300;
  const Sparse a = scale * scanner(complex());
  const Eigen::MatrixXd sizes = Eigen::MatrixXcd(a).cwiseAbs();
  const Vector b = random_vector(rays, complex(), 2);
  const auto subject = prepare(a);
  for (const int count : {1, 5, 2}) {
    const std::vector<std::int64_t> subsets = uneven_subsets(count);
    Vector x = Vector::Zero(pixels);
    for_each_subset(subsets, 7, [&](const Eigen::ArrayXd& mask) {
      const Vector r = mask * inverse_or_zero(sizes.rowwise().sum()) * (b - a * x).array();
      x.array() += inverse_or_zero(sizes.transpose() * mask.matrix()) * (a.adjoint() * r).array();
      if (!complex()) x = x.real().cwiseMax(0).eval();
    });
    const auto found = subject->solve_many({2 * b, b}, {.method = Method::sirt,
                                                        .iterations = 7,
                                                        .lower = complex() ? Bound() : Bound(0.0),
                                                        .row_subsets = subsets})[1];
    EXPECT_EQ(found.summary.status, Status::completed);
    EXPECT_THAT(found.summary.warnings, IsEmpty());
    EXPECT_EQ(found.summary.subsets, count);
    EXPECT_LE(relative_error(found.x, x), 100 * epsilon());
    EXPECT_NEAR(found.summary.residual_norm / (b - a * x).norm(), 1, 100 * epsilon());
  }
}

TEST_P(Imaging, MlemGivesThePlainLoopsIteratesAndRefusesWhatIsNoCount) {
  const Eigen::MatrixXd a = 0x1p-20 * Eigen::MatrixXcd(scanner(false)).cwiseAbs();
  const auto subject = prepare(Sparse(a.cast<Number>().sparseView()));
  Eigen::VectorXd b = (20 * random_vector(rays, false, 2).cwiseAbs()).array().floor();
  if (complex()) {
    EXPECT_THAT(refusal_of([&] { subject->solve(b, {.method = Method::mlem}); }), HasSubstr("real"));
    return;
  }
  for (const int count : {1, 5}) {
    const std::vector<std::int64_t> subsets = uneven_subsets(count);
    Eigen::ArrayXd x = (a.colwise().sum().array() > 0).cast<double>();
    for_each_subset(subsets, 7, [&](const Eigen::ArrayXd& mask) {
      const Eigen::ArrayXd sums = a.transpose() * mask.matrix();
      const Eigen::VectorXd ratio = mask * b.array() * inverse_or_zero(a * x.matrix());
      x *= (sums > 0).select((a.transpose() * ratio).array() / sums, 1);
    });
    const Solution found =
        subject->solve(b, {.method = Method::mlem, .iterations = 7, .row_subsets = subsets});
    EXPECT_EQ(found.summary.status, Status::completed);
    EXPECT_LE(relative_error(found.x, x.matrix()), 100 * epsilon());
  }
  const Vector usual = subject->solve(b, {.method = Method::mlem, .iterations = 3}).x;
  for (const double scale : {0x1p-100, 0x1p80}) {
    EXPECT_LE(
        relative_error(subject->solve(scale * b, {.method = Method::mlem, .iterations = 3}).x, scale * usual),
        100 * epsilon());
  }
  EXPECT_THAT(subject->solve(b, {.method = Method::mlem, .iterations = 1, .subsets = 70}).summary.warnings,
              Contains(HasSubstr("a subset meets only")));
  EXPECT_THAT(refusal_of([&] { prepare(scanner(false))->solve(b, {.method = Method::mlem}); }),
              HasSubstr("no negative entry"));
  b[5] = -1;
  EXPECT_THAT(refusal_of([&] { subject->solve(b, {.method = Method::mlem}); }),
              HasSubstr("b[5] is negative"));
}

TEST_P(Imaging, SubsetsStopAtTheNoiseLevelOrSayThatTheyHaveSettled) {
  const Sparse a = scanner(complex());
  Vector x = random_vector(pixels, complex(), 2);
  x[pixels - 1] = 0;
  const Vector noise = random_vector(rays, complex(), 3) / 64;
  const auto subject = prepare(a);
  const Solution exact = subject->solve(a * x, {.method = Method::sirt, .subsets = 4});
  EXPECT_EQ(exact.summary.status, Status::converged);
  EXPECT_LE(relative_error(exact.x, x), accuracy());

  const Vector b = a * x + noise;
  const Summary stopped =
      subject->solve(b, {.method = Method::sirt, .noise = 2 * noise.norm(), .subsets = 4}).summary;
  EXPECT_EQ(stopped.status, Status::noise_level);
  EXPECT_GT(subject->solve(b, {.method = Method::sirt, .iterations = stopped.iterations - 1, .subsets = 4})
                .summary.residual_norm,
            2 * noise.norm());
  for (const std::optional<double> level : {std::optional<double>(), std::optional(noise.norm() / 2)}) {
    const Summary settled = subject->solve(b, {.method = Method::sirt, .noise = level, .subsets = 4}).summary;
    EXPECT_FALSE(settled.has_answer());
    EXPECT_LT(settled.iterations, 1000);
    EXPECT_THAT(settled.warnings, Contains(HasSubstr("has settled")));
  }
}

/// A Gaussian blur of a wave with a jump, with 1% of noise.
struct Blurred : Objective {
  static constexpr int size = 120;

  Blurred(bool complex, double scale)
      : Objective{Eigen::MatrixXcd::NullaryExpr(size, size,
                                                [&](Eigen::Index i, Eigen::Index j) {
                                                  const auto apart = static_cast<double>(i - j);
                                                  return std::polar(scale * std::exp(-apart * apart / 18),
                                                                    complex ? apart / 50 : 0);
                                                }),
                  {}},
        truth(Vector::NullaryExpr(
            size, [](Eigen::Index j) { return std::sin(0.1 * static_cast<double>(j)) + (j > 70 ? 1 : 0); })) {
    b = a * truth;
    noise = b.norm() / 100;
    b += noise * random_vector(size, complex, 4).normalized();
  }
  Vector damped(double by) {
    damp.setConstant(by);
    return minimiser();
  }

  Vector truth;
  double noise = 0;
};

TEST_P(Imaging, AChosenDampingIsNearTheBestAndGivesItsOwnMinimiser) {
  for (const double scale : {1.0, single() ? 0x1p-45 : 0x1p200}) {
    Blurred problem(complex(), scale);
    const auto subject = prepare(Sparse(problem.a.sparseView(scale, 1e-12)));
    double best = 1;
    for (int k = -8; k < 2; ++k)
      best = std::min(best, relative_error(problem.damped(std::ldexp(scale, k)), problem.truth));
    for (const DampingRule rule : {DampingRule::gcv, DampingRule::discrepancy}) {
      SCOPED_TRACE(to_string(rule));
      const std::optional<double> noise =
          rule == DampingRule::gcv ? std::nullopt : std::optional(problem.noise);
      const auto [summary, x] =
          subject->solve(problem.b, {.noise = noise, .record_history = true, .damp_rule = rule});
      EXPECT_EQ(summary.status, Status::converged);
      EXPECT_THAT(summary.warnings, IsEmpty());
      EXPECT_LE(summary.iterations, 2 * Blurred::size);
      EXPECT_EQ(std::ssize(summary.history), summary.iterations);
      EXPECT_LE(relative_error(x, problem.damped(summary.damp)), accuracy());
      EXPECT_LE(relative_error(x, problem.truth), best + 0.03);
      if (noise) {
        EXPECT_NEAR((problem.b - problem.a * x).norm() / *noise, 1, 1e-3);
      }
      const Summary brief =
          subject->solve(problem.b, {.iterations = 12, .noise = noise, .damp_rule = rule}).summary;
      EXPECT_EQ(brief.status, Status::completed);
      EXPECT_EQ(brief.iterations, 12);
    }
  }
}

TEST_P(Imaging, TheDiscrepancyGoesWithAPriorWeightsAndARealXOrSaysWhyItCannotBeMet) {
  Blurred problem(complex(), 1);
  problem.prior = problem.truth / 2;
  problem.weights.setConstant(16);
  problem.real = true;
  const Held prior({problem.prior}, real_scalar());
  const Reals weights(problem.weights, single());
  const auto subject = prepare(Sparse(problem.a.sparseView(1, 1e-12)));
  SolveOptions options{.weights = weights.weights(),
                       .noise = 4 * problem.noise,
                       .prior = Prior(prior.array()),
                       .real = true,
                       .damp_rule = DampingRule::discrepancy};
  const auto [summary, x] = subject->solve(problem.b, options);
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_NEAR((problem.b - problem.a * x).norm() / problem.noise, 1, 1e-3);
  EXPECT_LE(relative_error(x, problem.damped(summary.damp)), accuracy());

  options.noise = 4 * problem.b.norm();
  const Solution drowned = subject->solve(problem.b, options);
  EXPECT_THAT(drowned.summary.warnings, Contains(HasSubstr("damped away")));
  EXPECT_LE(relative_error(drowned.x, problem.prior), 1e-5);
  const Summary unmet = prepare(matrix_of({{1}, {1}}))
                            ->solve(vector_of({1, 3}), {.noise = 1, .damp_rule = DampingRule::discrepancy})
                            .summary;
  EXPECT_EQ(unmet.damp, 0);
  EXPECT_THAT(unmet.warnings, Contains(HasSubstr("even with no damping")));
  const Summary cut_short =
      subject
          ->solve(problem.b,
                  {.max_iterations = 1, .noise = problem.noise, .damp_rule = DampingRule::discrepancy})
          .summary;
  EXPECT_THAT(cut_short.warnings, ::testing::ElementsAre(HasSubstr("not converged")));
}

TEST_P(Imaging, OneRunServesAListOfDampings) {
  Blurred problem(complex(), 1);
  const std::vector<double> dampings{4, 0.25, 1};
  const auto found = prepare(Sparse(problem.a.sparseView(1, 1e-12)))
                         ->solve_many({problem.b}, {.damp_rule = DampingRule::gcv, .dampings = dampings});
  ASSERT_EQ(found.size(), 4);
  for (std::size_t k = 0; k < found.size(); ++k) {
    const Summary& summary = found[k].summary;
    EXPECT_EQ(summary.status, Status::converged);
    if (k < dampings.size()) {
      EXPECT_EQ(summary.damp, dampings[k]);
    }
    EXPECT_LE(relative_error(found[k].x, problem.damped(summary.damp)), accuracy());
  }
}

TEST_P(Imaging, CrossValidationHardlyDampsAWellPosedFit) {
  const Sparse a = random_rows(300, 20, [](int) { return 10; }, complex(), 1);
  const Vector b = a * random_vector(20, complex(), 2) + random_vector(300, complex(), 3) / 8;
  const auto subject = prepare(a);
  EXPECT_LE(relative_error(subject->solve(b, {.damp_rule = DampingRule::gcv}).x, least_squares(a, b)), 1e-2);
  EXPECT_TRUE(subject->solve(Vector::Zero(300), {.damp_rule = DampingRule::gcv}).x.isZero(0));
}

}  // namespace
}  // namespace warpsolve::testing
