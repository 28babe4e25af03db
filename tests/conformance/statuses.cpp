// How solves end, and what they say.
#include <gmock/gmock.h>

#include "tests/conformance/problem.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

constexpr std::int64_t forever = std::int64_t{1} << 50;

TEST_P(Conformance, ConvergedMeansThatItsInequalityHolds) {
  const Problem problem(complex());
  const auto subject = prepare(problem.a);
  const double norm = spectral_norm(problem.a, 300);
  std::vector<SolveOptions> choices{{.momentum = 0}, {.momentum = 0.5}};
  for (const Method method : least_squares_methods) choices.push_back({.method = method});
  for (const SolveOptions& options : choices) {
    SCOPED_TRACE(to_string(options.method));
    const auto [exact, x] = subject->solve(problem.consistent, options);
    EXPECT_EQ(exact.status, Status::converged);
    EXPECT_EQ(exact.stopped_by, StoppingTest::residual);
    EXPECT_LE((problem.consistent - problem.a * x).norm(), default_tolerance() * problem.consistent.norm());

    const auto [least, y] = subject->solve(problem.inconsistent, options);
    const Vector residual = problem.inconsistent - problem.a * y;
    EXPECT_EQ(least.status, Status::converged);
    EXPECT_EQ(least.stopped_by, StoppingTest::normal_residual);
    EXPECT_LE((problem.a.adjoint() * residual).norm(), default_tolerance() * norm * residual.norm());
  }
}

TEST_P(Conformance, NesterovBeatsThePlainMethodOnAHarderSystem) {
  const auto subject = prepare(matrix_of({{1, 0, 0}, {0, 0.3, 0}, {0, 0, 0.04}}));
  const Summary plain = subject->solve(vector_of({1, 1, 1}), {.tolerance = 1e-3, .momentum = 0}).summary;
  const Summary accelerated =
      subject->solve(vector_of({1, 1, 1}), {.method = Method::landweber, .tolerance = 1e-3}).summary;
  EXPECT_TRUE(plain.has_answer() && accelerated.has_answer());
  EXPECT_LT(10 * accelerated.iterations, plain.iterations);
}

TEST_P(Conformance, AnUnreachableToleranceEndsAtThePrecisionLimit) {
  const auto check = [](const Sparse& a, std::span<const Method> methods) {
    const auto subject = prepare(a);
    const Vector solution = random_vector(a.cols(), complex(), 2);
    for_each_method(methods, [&](Method method) {
      for (const double tolerance : {0.0, epsilon() / 100}) {
        const auto [summary, x] = subject->solve(a * solution, {.method = method, .tolerance = tolerance});
        EXPECT_EQ(summary.status, Status::precision_limit);
        EXPECT_LT(summary.iterations, 3000);
        EXPECT_THAT(summary.warnings, Contains(HasSubstr("rounding stopped progress")));
        EXPECT_LE(relative_error(x, solution), 50 * epsilon());
      }
    });
  };
  check(Problem(complex()).a, least_squares_methods);
  check(dominant_band(200, true, complex(), 1), all_methods);
}

TEST_P(Conformance, ASquareSystemThatIsNotSolvedWarns) {
  const auto subject = prepare(matrix_of({{1, 1}, {1, 1}}));
  for_each_method(least_squares_methods, [&](Method method) {
    const Summary summary = subject->solve(vector_of({1, 0}), {.method = method}).summary;
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_THAT(summary.warnings, Contains(AllOf(HasSubstr("inconsistent"), HasSubstr("|r|/|b| = 0.707"))));
  });
}

TEST_P(Conformance, ASmallResidualFarFromTheSolutionIsNoAnswer) {
  const auto subject = prepare(matrix_of({{1, 0}, {0, 1e-3}}));
  const Summary summary = subject
                              ->solve(vector_of({1, 0.9e-4}),
                                      {.tolerance = 1e-4, .max_iterations = 100, .step = 1, .momentum = 0})
                              .summary;
  EXPECT_LE(summary.residual_norm, 1e-4 * summary.rhs_norm);
  EXPECT_EQ(summary.status, Status::iteration_limit);
}

TEST_P(Conformance, ASlowPlateauIsNotThePrecisionLimit) {
  const auto subject = prepare(matrix_of({{1, 0}, {0, 3e-3}}));
  const Summary summary =
      subject->solve(vector_of({1, 2e-4}), {.max_iterations = 400, .momentum = 0}).summary;
  EXPECT_EQ(summary.status, Status::iteration_limit);
}

TEST_P(Conformance, TooLongAStepDivergesAndNamesASafeOne) {
  const auto subject = prepare(matrix_of({{30, 0}, {0, 1}}));
  for (const double step : {1.0, 1e30, 1e300}) {
    for (const std::optional<std::int64_t> count : {std::optional<std::int64_t>(), {100}}) {
      const auto [summary, x] =
          subject->solve(vector_of({1, 1}), {.iterations = count, .step = step, .momentum = 0.5});
      EXPECT_EQ(summary.status, Status::diverged);
      EXPECT_LE(summary.iterations, 8);
      EXPECT_TRUE(x.allFinite());
      EXPECT_THAT(summary.warnings, Contains(AllOf(HasSubstr("|A| is about 30"), HasSubstr("0.00106"))));
    }
  }
  const Summary brief = subject->solve(vector_of({1, 1}), {.iterations = 1, .step = 1}).summary;
  EXPECT_EQ(brief.status, Status::completed);
  EXPECT_THAT(brief.warnings, Contains(HasSubstr("larger than at the start")));
  EXPECT_EQ(subject->solve(vector_of({1, 1})).summary.status, Status::converged);
}

TEST_P(Conformance, TheIterationLimitKeepsTheLastIterate) {
  const Problem problem(complex());
  const auto [summary, x] =
      prepare(problem.a)->solve(problem.consistent, {.max_iterations = 5, .step = 0.02, .momentum = 0.25});
  EXPECT_EQ(summary.status, Status::iteration_limit);
  EXPECT_FALSE(summary.has_answer());
  EXPECT_EQ(summary.iterations, 5);
  EXPECT_LE(relative_error(x, landweber(problem.a, problem.consistent, 0.02, 0.25, 5)), 20 * epsilon());
}

TEST_P(Conformance, AStartVectorContinuesAPlainRun) {
  const Problem problem(complex());
  const auto subject = prepare(problem.a);
  const Vector start = landweber(problem.a, problem.inconsistent, 0.02, 0, 4);
  const Solution found = subject->solve(
      problem.inconsistent, {.iterations = 3, .step = 0.02, .momentum = 0, .start_from_x = true}, start);
  EXPECT_LE(relative_error(found.x, landweber(problem.a, problem.inconsistent, 0.02, 0, 7)), 20 * epsilon());
}

TEST_P(Conformance, TheHistoryHasEveryIteration) {
  const Problem problem(complex());
  constexpr int count = 4200;  // Past the end of the ring that holds it.
  const Summary summary =
      prepare(problem.a)
          ->solve(problem.inconsistent,
                  {.iterations = count, .step = 1e-4, .momentum = 0, .record_history = true})
          .summary;
  ASSERT_EQ(summary.history.size(), count);
  for (const int k : {0, 1, 20, 4095, 4096, count - 1}) {
    const Vector residual =
        problem.inconsistent - problem.a * landweber(problem.a, problem.inconsistent, 1e-4, 0, k);
    EXPECT_EQ(summary.history[k].iteration, k + 1);
    EXPECT_NEAR(summary.history[k].residual_norm / residual.norm(), 1, 100 * epsilon());
    EXPECT_NEAR(summary.history[k].normal_residual_norm / (problem.a.adjoint() * residual).norm(), 1,
                300 * epsilon());
  }
}

TEST_P(Conformance, CancellingKeepsTheCurrentIterate) {
  const Problem problem(complex());
  const std::stop_source source;
  std::int64_t seen = 0;
  const auto cancel = [&, stopper = source](const Progress& progress) mutable {
    seen = progress.iteration;
    stopper.request_stop();
  };
  const auto [summary, x] = prepare(problem.a)->solve(problem.consistent, {.iterations = forever,
                                                                           .step = 0.02,
                                                                           .momentum = 0.5,
                                                                           .on_progress = cancel,
                                                                           .cancel = source.get_token()});
  EXPECT_EQ(summary.status, Status::cancelled);
  EXPECT_EQ(summary.iterations, seen);
  EXPECT_LE(relative_error(x, landweber(problem.a, problem.consistent, 0.02, 0.5, static_cast<int>(seen))),
            200 * epsilon());
}

TEST_P(Conformance, TheTimeLimitEndsAnEndlessRun) {
  const Problem problem(complex());
  const auto [summary, x] =
      prepare(problem.a)->solve(problem.consistent, {.iterations = forever, .time_limit = 0.01});
  EXPECT_EQ(summary.status, Status::time_limit);
  EXPECT_NEAR(summary.residual_norm, (problem.consistent - problem.a * x).norm(),
              10 * epsilon() * problem.consistent.norm());
}

}  // namespace
}  // namespace warpsolve::testing
