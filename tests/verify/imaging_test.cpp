// Priors, terms on a grid, a real x, chosen dampings, subsets and values for each column.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/verify/solved.hpp"

namespace warpsolve::testing {
namespace {

using Values = std::vector<double>;

CsrMatrix<double> identity(int size) {
  CsrMatrix<double> a{size, size};
  for (int i = 0; i < size; ++i) {
    a.columns.push_back(i);
    a.values.push_back(1);
    a.offsets.push_back(i + 1);
  }
  return a;
}

/// With no solver: x is claimed as converged.
const Summary claimed{
    .status = Status::converged, .stopped_by = StoppingTest::normal_residual, .tolerance = 1e-8};

template <class T>
void expect_only_optimum(const CsrMatrix<T>& a, const std::vector<T>& b, const std::vector<T>& optimum,
                         const SolveOptions& options, const char* check = "status") {
  expect_verdict(verify(a, b, optimum, claimed, options), check, Verdict::passed);
  for (std::size_t j = 0; j < optimum.size(); ++j) {
    std::vector<T> near = optimum;
    near[j] -= 0.3;
    expect_verdict(verify(a, b, near, claimed, options), check, Verdict::failed);
  }
}

TEST(VerifyImaging, KnowsOptimaWorkedOutByHand) {
  const Values prior{5, -5};
  const Values factors{1, 0};
  const CsrMatrix<double> pair = identity(2);
  for (const char* check : {"status", "direct"}) {
    expect_only_optimum(pair, {10, 10}, {6, -2}, {.damp = 2, .prior = prior}, check);
    expect_only_optimum(pair, {10, 10}, {6, 10}, {.damp = 2, .prior = prior, .damp_factors = factors}, check);
    expect_only_optimum(pair, {0, 9}, {4, 5}, {.shape = {2}, .smooth = 2}, check);
    expect_only_optimum<double>({2, 1, {0, 1, 3}, {0, 0, 0}, {1, 5, -2}}, {1, 0}, {0.5},
                                {.weights = row_norms}, check);
    expect_only_optimum<ComplexDouble>({1, 1, {0, 1}, {0}, {{3, 4}}}, {{25, 0}}, {3}, {.real = true}, check);
  }
  expect_only_optimum(pair, {3, 3}, {1, 3}, {.l1 = 2, .l1_factors = factors});
  expect_only_optimum(identity(6), {0, 3, 3, 0, 3, 3}, {1, 2.5, 2.5, 1, 2.5, 2.5}, {.shape = {2, 3}, .tv = 1},
                      "optimality");
  expect_only_optimum(identity(3), {0, 3, 3}, {0.5, 1.5, 1.5},
                      {.l1 = 0.5, .upper = 1.5, .shape = {3}, .tv = 1}, "optimality");
  // The corner's two differences count as one of length sqrt(2).
  const double pull = std::numbers::sqrt2;
  expect_only_optimum(identity(4), {9, 0, 0, 0}, {9 - pull, pull / 3, pull / 3, pull / 3},
                      {.shape = {2, 2}, .tv = 1}, "optimality");
}

template <class T>
class VerifyImagingOf : public ::testing::Test {};
using Scalars = ::testing::Types<float, double, ComplexFloat, ComplexDouble>;
TYPED_TEST_SUITE(VerifyImagingOf, Scalars);

TYPED_TEST(VerifyImagingOf, PassesTheSolverAndFailsAnotherWeight) {
  using T = TypeParam;
  std::mt19937 random(5);
  for (const double scale : {1e-6, 3e4}) {
    Solved<T> problem = random_problem<T>(random, 50, 30, 8, scale, 7);
    const std::vector<T> prior = random_values<T>(random, 30, 1 / scale);
    for (const bool real : {false, true}) {
      problem.options = {.damp = scale, .shape = {5, 6}, .smooth = scale, .prior = prior, .real = real};
      expect_pass(problem.solve().check());
      expect_verdict(problem.check(), "direct", Verdict::passed);
      problem.options.iterations = 12;
      expect_pass(problem.solve().check());
      expect_verdict(problem.check(), "replay", Verdict::passed);
      problem.options.smooth *= 1.1;
      expect_verdict(problem.check(), "replay", Verdict::failed);

      problem.options = {.weights = row_norms, .shape = {5, 6}, .tv = 0.5 / scale, .real = real};
      if (real) problem.options.lower = 0.0;
      expect_pass(problem.solve().check());
      expect_verdict(problem.check(), "optimality", Verdict::passed);
      EXPECT_TRUE(problem.check().conclusive);
      problem.options.tv *= 2;
      expect_verdict(problem.check(), "optimality", Verdict::failed);
      problem.options.iterations = 3;
      expect_pass(problem.solve().check());
      EXPECT_FALSE(problem.check().conclusive);
      problem.options.iterations.reset();
      problem.summary.status = Status::converged;
      problem.summary.stopped_by = StoppingTest::normal_residual;
      expect_verdict(problem.check(), "optimality", Verdict::failed);
    }
  }
}

TYPED_TEST(VerifyImagingOf, ReplaysSubsets) {
  using T = TypeParam;
  std::mt19937 random(6);
  std::vector<std::int64_t> labels(400);
  for (std::int64_t& label : labels) label = static_cast<std::int64_t>(random() % 3);
  for (const Method method : {Method::sirt, Method::mlem}) {
    if (method == Method::mlem && ComplexScalar<T>) continue;
    Solved<T> problem = random_problem<T>(random, 400, 20, 4, 1e5, 1e-3);
    ++problem.a.cols;  // An empty column.
    for (std::vector<T>* values : {&problem.a.values, &problem.b}) {
      if (method == Method::mlem)
        std::ranges::transform(*values, values->begin(), [](T value) { return T(std::abs(value)); });
    }
    for (SolveOptions options : {SolveOptions{},
                                 {.subsets = 7},
                                 {.row_subsets = labels},
                                 {.upper = 2e-9, .real = method == Method::sirt, .subsets = 8}}) {
      options.method = method;
      options.iterations = 3;
      if (method == Method::sirt && options.subsets == 7) options.weights = sirt;
      problem.options = options;
      expect_pass(problem.solve().check());
      expect_verdict(problem.check(), "replay", Verdict::passed);
      problem.options.row_subsets = {};
      problem.options.subsets = 5;
      expect_verdict(problem.check(), "replay", Verdict::failed);
    }
  }
}

TEST(VerifyImaging, PassesSubsetsWhoseResidualHasGrown) {
  // The bound holds x far from any fit.
  Solved<double> problem =
      wide_problem({.method = Method::sirt, .iterations = 3, .lower = -50.0, .upper = -40.0, .subsets = 2});
  expect_pass(problem.check());
}

TEST(VerifyImaging, HoldsAChosenDampingToTheNoise) {
  Solved<double> problem = wide_problem({.noise = 0.5, .damp_rule = DampingRule::discrepancy});
  expect_pass(problem.check());
  expect_verdict(problem.check(), "damping", Verdict::passed);
  expect_verdict(problem.check(), "direct", Verdict::passed);
  problem.options.noise = 0.503;
  expect_verdict(problem.check(), "damping", Verdict::failed);

  std::mt19937 random(2);
  problem = random_problem<double>(random, 60, 20, 5);
  problem.options = {.damp_rule = DampingRule::gcv};
  problem.solve();
  expect_pass(problem.check());
  problem.summary.damp *= 1.01;
  expect_verdict(problem.check(), "status", Verdict::failed);

  // No damping leaves as much, and the run of 100 steps exhausts its space.
  expect_pass(wide_problem({.noise = 100, .damp_rule = DampingRule::discrepancy}).check());
  expect_pass(wide_problem({.iterations = 100, .damp_rule = DampingRule::gcv}).check());
}

TEST(VerifyImaging, TakesEachColumnsOwnValues) {
  std::mt19937 random(7);
  const Solved<double> problem = random_problem<double>(random, 30, 10, 4);
  const Values b = random_values<double>(random, 60);
  const Values prior = random_values<double>(random, 20);
  Values weights(60, 1);
  weights[45] = 3;
  SolveOptions options{.weights = weights, .prior = prior, .dampings = {0.5, 2}};
  Values x(20);
  const std::vector<Summary> summaries = Solver(problem.a, {.backend = Backend::cpu, .threads = 1})
                                             .solve_many(columns(b, 2), columns(x, 2), options);
  const auto check = [&] { return verify_many(problem.a, columns(b, 2), columns(x, 2), summaries, options); };
  for (const Verification& column : check()) expect_pass(column);
  weights[45] = 1;
  expect_pass(check()[0]);
  expect_verdict(check()[1], "status", Verdict::failed);
  options.dampings[0] = 0.6;
  expect_verdict(check()[0], "damping", Verdict::failed);
}

TEST(VerifyImaging, ChecksAProxAsAFixedPointInTheCallersUnits) {
  std::mt19937 random(8);
  Solved<double> problem = random_problem<double>(random, 30, 10, 4, 1e3, 1e-2);
  double weight = 10;
  problem.options.prox = host_prox<double>([&](std::span<double> z, double step) {
    for (double& value : z) value -= std::clamp(value, -step * weight, step * weight);
  });
  expect_pass(problem.solve().check());
  expect_verdict(problem.check(), "status", Verdict::passed);
  weight = 11;
  expect_verdict(problem.check(), "status", Verdict::failed);
  problem.options.prox.memory = Memory::device;
  expect_verdict(problem.check(), "status", Verdict::skipped);
  EXPECT_FALSE(problem.check().conclusive);
}

}  // namespace
}  // namespace warpsolve::testing
