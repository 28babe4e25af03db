// Weights, damping, l1, constraints and the noise level.
#include <cmath>
#include <limits>

#include "tests/support/refusal.hpp"
#include "tests/verify/solved.hpp"

namespace warpsolve::testing {
namespace {

using Values = std::vector<double>;
const CsrMatrix<double> identity{3, 3, {0, 1, 2, 3}, {0, 1, 2}, {1, 1, 1}};
const std::vector<std::int64_t> one_cone{3};

/// With no solver: x is claimed as converged, and the claim is judged.
template <class T>
Verification claim(const CsrMatrix<T>& a, const std::vector<T>& b, const std::vector<T>& x,
                   const SolveOptions& options) {
  return verify(
      a, b, x, {.status = Status::converged, .stopped_by = StoppingTest::normal_residual, .tolerance = 1e-10},
      options);
}

void expect_only_optimum(const CsrMatrix<double>& a, const Values& b, const Values& optimum,
                         const SolveOptions& options) {
  expect_verdict(claim(a, b, optimum, options), "status", Verdict::passed);
  for (std::size_t j = 0; j < optimum.size(); ++j) {
    for (const double change : {-1e-7, 1e-7}) {
      Values near = optimum;
      near[j] += change;
      expect_verdict(claim(a, b, near, options), "status", Verdict::failed);
    }
  }
}

TEST(VerifyTerms, KnowsOptimaWorkedOutByHand) {
  const CsrMatrix<double> column{2, 1, {0, 1, 3}, {0, 0, 0}, {1, 5, -2}};  // (1, 3)
  const Values weights{4, 1};
  expect_only_optimum(column, {1, 3}, {10.0 / 14}, {.damp = 2});
  expect_only_optimum(column, {1, 0}, {4.0 / 13}, {.weights = weights});
  expect_only_optimum(column, {1, 0}, {0.25}, {.weights = sirt});
  expect_only_optimum(identity, {3, -0.5, -2}, {2, 0, -1}, {.l1 = 1});
  expect_only_optimum(identity, {3, -0.5, -2}, {1.5, 0, -0.25}, {.l1 = 1, .lower = -0.25, .upper = 1.5});
  expect_only_optimum(identity, {1, 3, 4}, {3, 1.8, 2.4}, {.cones = one_cone});
  const Values lower{4, -std::numeric_limits<double>::infinity(), -3};
  expect_only_optimum(identity, {3, -9, -2}, {4, -9, -2}, {.lower = lower});

  const CsrMatrix<ComplexDouble> one{1, 1, {0, 1}, {0}, {1}};
  expect_verdict(claim<ComplexDouble>(one, {{3, 4}}, {{2.4, 3.2}}, {.l1 = 1}), "status", Verdict::passed);
  expect_verdict(claim<ComplexDouble>(one, {{3, 4}}, {{2, 3}}, {.l1 = 1}), "status", Verdict::failed);
}

TEST(VerifyTerms, RecomputesWeightedAndDampedNorms) {
  const Values weights{4, 0, 9};
  const Verification found = claim<double>(identity, {3, 7, 1}, {1, 0, 0}, {.damp = 2, .weights = weights});
  EXPECT_DOUBLE_EQ(found.residual_norm, 5);
  EXPECT_DOUBLE_EQ(found.normal_residual_norm, std::hypot(8 - 4, 9));
  expect_verdict(found, "direct", Verdict::failed);
  expect_verdict(claim<double>(identity, {3, 7, 13}, {1.5, 0, 9}, {.damp = 2, .weights = weights}), "direct",
                 Verdict::passed);
}

TEST(VerifyTerms, AnExactFitIsNotTheMinimumUnderL1) {
  const Values b{3, 2, 1};
  const Summary summary{
      .status = Status::converged, .stopped_by = StoppingTest::residual, .tolerance = 1e-10};
  expect_verdict(verify(identity, b, b, summary), "status", Verdict::passed);
  expect_verdict(verify(identity, b, b, summary, {.l1 = 0.5}), "status", Verdict::failed);
}

TEST(VerifyTerms, SeesASmallViolationBesideLargeElements) {
  const Values b{1, 1, 1};
  expect_verdict(claim(identity, b, {1e9, 0, 1}, {.lower = 0.0}), "feasibility", Verdict::passed);
  expect_verdict(claim(identity, b, {1e9, -1e-20, 1}, {.lower = 0.0}), "feasibility", Verdict::failed);
  expect_verdict(claim(identity, b, {1, 2 + 1e-13, 1}, {.upper = 2.0}), "feasibility", Verdict::failed);
  expect_verdict(claim(identity, b, {5, 3, 4}, {.cones = one_cone}), "feasibility", Verdict::passed);
  expect_verdict(claim(identity, b, {5 - 1e-12, 3, 4}, {.cones = one_cone}), "feasibility", Verdict::failed);
  expect_verdict(claim(identity, b, {5, 3, 4}, {.cones = one_cone}), "direct", Verdict::skipped);
}

TEST(VerifyTerms, HoldsTheResidualToTheNoiseLevel) {
  Solved<double> problem = wide_problem({.noise = 0.5});
  ASSERT_EQ(problem.summary.status, Status::noise_level);
  expect_verdict(problem.check(), "status", Verdict::passed);
  expect_verdict(problem.check(), "direct", Verdict::skipped);
  problem.options.noise = (1 - 1e-9) * problem.summary.residual_norm;
  expect_verdict(problem.check(), "status", Verdict::failed);
}

TEST(VerifyTerms, ReplayFollowsEachTerm) {
  const std::vector<std::int64_t> cones{1, 9, 40};
  Values weights(20, 1);
  weights[3] = 1.01;
  for (SolveOptions options : {SolveOptions{.damp = 0.1},
                               {.weights = sirt},
                               {.weights = weights},
                               {.l1 = 0.1},
                               {.lower = 0.01},
                               {.upper = 0.1},
                               {.cones = cones}}) {
    for (const Preconditioner precondition : {Preconditioner::none, Preconditioner::diagonal}) {
      options.iterations = 15;
      options.precondition = precondition;
      Solved<double> problem = wide_problem(options);
      expect_verdict(problem.check(), "replay", Verdict::passed);
      EXPECT_LT(named(problem.check(), "replay").allowance.value(), 1e-10);
      problem.options = {.iterations = 15, .precondition = precondition};
      expect_verdict(problem.check(), "replay", Verdict::failed);
    }
  }
  expect_verdict(wide_problem({.method = Method::lsqr, .iterations = 5}).check(), "replay", Verdict::skipped);
}

TEST(VerifyTerms, RefusesArraysThatItCannotRead) {
  const Values b{1, 2, 3};
  const auto expect_refusal = [&](const SolveOptions& options, const char* cause) {
    const std::string message = refusal_of([&] { claim(identity, b, b, options); });
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  };
  const DeviceSpan<const double> on_device(b.data(), b.size());
  const std::vector<float> single{1, 1, 1};
  const Values too_few{1, 1};
  const std::vector<std::int64_t> short_cones{1, 1};
  expect_refusal({.weights = on_device}, "weights in host memory");
  expect_refusal({.upper = on_device}, "upper bounds in host memory");
  expect_refusal({.weights = single}, "float32");
  expect_refusal({.lower = too_few}, "2 lower bounds");
  expect_refusal({.lower = b, .upper = 2.0}, "x[2]");
  expect_refusal({.cones = short_cones}, "add up");
}

}  // namespace
}  // namespace warpsolve::testing
