#include <cmath>
#include <limits>

#include "tests/verify/solved.hpp"

namespace warpsolve::testing {
namespace {

TEST(Verify, RunsEveryCheckThatApplies) {
  const Verification converged = wide_problem().check();
  for (const char* name : {"solution_norm", "residual_norm", "normal_residual_norm", "status", "direct"}) {
    expect_verdict(converged, name, Verdict::passed);
    EXPECT_LT(named(converged, name).allowance.value(), 1e-8) << name;
  }
  expect_verdict(converged, "replay", Verdict::skipped);

  const Verification limited = wide_problem({.max_iterations = 3}).check();
  expect_verdict(limited, "residual_norm", Verdict::passed);
  expect_verdict(limited, "status", Verdict::skipped);
}

TEST(Verify, RecomputesTheResidualsWithTheConjugate) {
  const CsrMatrix<ComplexDouble> a{2, 1, {0, 1, 2}, {0, 0}, {1, {0, 1}}};
  const std::vector<ComplexDouble> b{{2, 1}, {-1, 2}};
  const Verification found = verify(a, b, std::vector<ComplexDouble>{2}, Summary{});
  EXPECT_DOUBLE_EQ(found.residual_norm, std::sqrt(2.0));
  EXPECT_DOUBLE_EQ(found.normal_residual_norm, 2);
}

TEST(Verify, CatchesACorruptedSolution) {
  using Limits = std::numeric_limits<double>;
  for (const SolveOptions& options :
       {SolveOptions{}, SolveOptions{.max_iterations = 3}, SolveOptions{.iterations = 20}}) {
    for (const double change : {1e-7, 1.0, 1e300, Limits::infinity(), Limits::quiet_NaN()}) {
      Solved<double> problem = wide_problem(options);
      problem.x[problem.a.columns[0]] += change;
      EXPECT_FALSE(problem.check().passed()) << change;
    }
  }
}

TEST(Verify, SeesPastAPenalty) {
  Solved<double> problem{{3, 3, {0, 2, 5, 7}, {0, 1, 0, 1, 2, 1, 2}, {1e20, -1, -1, 2, -1, -1, 1e20}},
                         {1e20, 0, 3e20}};
  expect_verdict(problem.solve().check(), "direct", Verdict::passed);
  EXPECT_TRUE(problem.check().conclusive);
  // Its residual is as small beside b as the solution's.
  problem.x[1] = 0;
  problem.summary.solution_norm = std::sqrt(10.0);
  expect_verdict(problem.check(), "direct", Verdict::failed);
}

TEST(Verify, IsInconclusiveWhereNothingCanJudgeX) {
  std::mt19937 random(2);
  const Verification found = random_problem<double>(random, 20000, 2000, 5).solve().check();
  expect_pass(found);
  EXPECT_FALSE(found.conclusive);
}

TEST(Verify, CatchesACorruptedSolutionAtExtremeScales) {
  Solved<float> single{{2, 2, {0, 1, 2}, {0, 1}, {1, 2}}, {3e20F, 4e20F}};
  expect_verdict(single.solve().check(), "direct", Verdict::passed);
  single.x[1] *= 1.001F;
  expect_verdict(single.check(), "status", Verdict::failed);

  Solved<double> tiny{{2, 2, {0, 1, 2}, {0, 1}, {1e-200, 2e-200}}, {3e-200, 4e-200}};
  expect_verdict(tiny.solve().check(), "direct", Verdict::passed);
  tiny.x[1] *= 1 + 1e-8;
  expect_verdict(tiny.check(), "status", Verdict::failed);
}

TEST(Verify, CatchesAFalseStatus) {
  for (const Status status : {Status::converged, Status::precision_limit}) {
    for (const StoppingTest test : {StoppingTest::residual, StoppingTest::normal_residual}) {
      Solved<double> problem = wide_problem({.max_iterations = 20});
      problem.summary.status = status;
      problem.summary.stopped_by = test;
      problem.summary.matrix_norm = 1e30;
      expect_verdict(problem.check(), "status", Verdict::failed);
    }
  }
  Solved<double> short_run = wide_problem({.iterations = 20});
  short_run.options.iterations = 21;
  expect_verdict(short_run.check(), "status", Verdict::failed);
}

TEST(Verify, OnlyTheDirectSolutionSeesTheNullSpace) {
  Solved<double> problem{{1, 2, {0, 2}, {0, 1}, {1, 1}}, {2}};
  problem.start = {3, 0};
  expect_verdict(problem.solve().check(), "direct", Verdict::passed);
  EXPECT_NEAR(problem.x[0], 2.5, 1e-9);

  problem.options.start_from_x = false;
  expect_verdict(problem.check(), "status", Verdict::passed);
  expect_verdict(problem.check(), "direct", Verdict::failed);
}

TEST(Verify, ReplayFollowsTheExactRecurrence) {
  for (const std::optional<double> momentum : {std::optional<double>{}, {0.0}, {0.5}}) {
    Solved<double> problem = wide_problem({.iterations = 60, .momentum = momentum});
    expect_verdict(problem.check(), "replay", Verdict::passed);
    EXPECT_LT(named(problem.check(), "replay").allowance.value(), 1e-11);
    problem.options.momentum = 0.49;
    expect_verdict(problem.check(), "replay", Verdict::failed);
  }
}

TEST(Verify, SaysWhyARunCannotBeReplayed) {
  Solved<double> problem = wide_problem({.iterations = 10});
  problem.summary.step_was_reduced = true;
  const Check replay = named(problem.check(), "replay");
  EXPECT_EQ(replay.verdict, Verdict::skipped);
  EXPECT_NE(replay.note.find("shortened"), std::string::npos);
}

TEST(Verify, AllowsForLongSumsOfEqualTerms) {
  constexpr int length = 200000;
  Solved<float> problem{
      {1, length, {0, length}, {}, std::vector<float>(length, 0.1F)}, {7}, {.iterations = 1}};
  for (int j = 0; j < length; ++j) problem.a.columns.push_back(j);
  expect_pass(problem.solve().check());
}

TEST(Verify, HasNothingToCheckOfASolutionOutOfRange) {
  Solved<float> problem{{1, 1, {0, 1}, {0}, {1e-30F}}, {1e30F}};
  ASSERT_EQ(problem.solve().summary.status, Status::breakdown);
  for (const Check& check : problem.check().checks) EXPECT_EQ(check.verdict, Verdict::skipped) << check.name;
}

TEST(Verify, ChecksTheNormsAfterAMethodBreaksDown) {
  Solved<double> indefinite{{2, 2, {0, 1, 2}, {0, 1}, {1, -2}}, {3, 1}, {.method = Method::cg}};
  ASSERT_EQ(indefinite.solve().summary.status, Status::breakdown);
  expect_verdict(indefinite.check(), "residual_norm", Verdict::passed);
  indefinite.summary.residual_norm /= 2;
  expect_verdict(indefinite.check(), "residual_norm", Verdict::failed);
}

TEST(Verify, KrylovMethodsOweTheLeastNormUnlessPreconditioned) {
  for (const Method method : {Method::lsqr, Method::lsmr, Method::cgls}) {
    Solved<double> problem{
        {1, 2, {0, 2}, {0, 1}, {1, 2}}, {5}, {.method = method, .precondition = Preconditioner::diagonal}};
    expect_verdict(problem.solve().check(), "direct", Verdict::passed);
    EXPECT_NEAR(problem.x[0], 2.5, 1e-9);
    problem.options.precondition = problem.summary.precondition = Preconditioner::none;
    problem.summary.solution = SolutionKind::least_norm;
    expect_verdict(problem.check(), "direct", Verdict::failed);
    expect_verdict(problem.solve().check(), "direct", Verdict::passed);
  }
}

TEST(Verify, JudgesEachOfManyColumns) {
  const CsrMatrix<double> a{2, 2, {0, 1, 2}, {0, 1}, {1, 2}};
  const std::vector<double> b{3, 4, std::nan(""), 1e-30, 0, std::nan(""), 5, -6};
  std::vector<double> x(6);
  const std::vector<Summary> summaries = Solver(a).solve_many(columns(b, 3, 3), columns(x, 3));
  x[2] *= 1.001;
  const std::vector<Verification> found = verify_many(a, columns(b, 3, 3), columns(x, 3), summaries);
  ASSERT_EQ(found.size(), 3U);
  expect_verdict(found[0], "direct", Verdict::passed);
  expect_verdict(found[1], "direct", Verdict::failed);
  expect_verdict(found[2], "direct", Verdict::passed);
  EXPECT_THROW((void)verify_many(a, columns(b, 3, 4), columns(x, 3), summaries), Error);
  EXPECT_THROW((void)verify_many(a, columns(b, 2, 3), columns(x, 3), summaries), Error);
}

TEST(Verify, HandlesEmptyShapes) {
  Solved<double> no_entries{{3, 2, {0, 0, 0, 0}}, {1, 2, 2}};
  expect_pass(no_entries.solve().check());
  EXPECT_EQ(no_entries.check().residual_norm, 3);
  no_entries.x[0] = 1;
  EXPECT_FALSE(no_entries.check().passed());

  for (const SolveOptions& options : {SolveOptions{}, SolveOptions{.iterations = 3}}) {
    expect_pass(Solved<double>{{0, 2}, {}, options}.solve().check());
    expect_pass(Solved<double>{{3, 0, {0, 0, 0, 0}}, {1, 2, 2}, options}.solve().check());
    expect_pass(Solved<double>{{0, 0}, {}, options}.solve().check());
  }
}

TEST(Verify, ReadsOneBasedViews) {
  const Solved<double> problem = Solved<double>{{2, 2, {0, 1, 2}, {0, 1}, {1, 2}}, {3, 4}}.solve();
  const std::vector<std::int32_t> offsets{1, 2, 3};
  const std::vector<std::int64_t> columns{1, 2};
  expect_pass(
      verify(csr_view(2, 2, offsets, columns, problem.a.values, 1), problem.b, problem.x, problem.summary));
}

TEST(Verify, RefusesOperandsThatDoNotFit) {
  const auto expect_refusal = [](void (*spoil)(Solved<double>&)) {
    Solved<double> problem = wide_problem({.iterations = 2});
    spoil(problem);
    EXPECT_THROW((void)verify(problem.a, problem.b, problem.x, problem.summary, problem.options), Error);
  };
  expect_refusal([](Solved<double>& p) { p.x.pop_back(); });
  expect_refusal([](Solved<double>& p) { p.b.push_back(0); });
  expect_refusal([](Solved<double>& p) { p.a.columns[3] = 50; });
  expect_refusal([](Solved<double>& p) { p.a.values[3] = std::nan(""); });
  expect_refusal([](Solved<double>& p) { p.options.start_from_x = true; });
  expect_refusal([](Solved<double>& p) { p.options.iterations.reset(); });
}

}  // namespace
}  // namespace warpsolve::testing
