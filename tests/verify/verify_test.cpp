#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <string>
#include <vector>
#include <warpsolve/solver.hpp>
#include <warpsolve/verify.hpp>

namespace warpsolve {
namespace {

using ComplexFloat = std::complex<float>;
using ComplexDouble = std::complex<double>;

/// A finished solve, whose parts a test may then spoil.
template <class T>
struct Solved {
  CsrMatrix<T> a;
  std::vector<T> b;
  SolveOptions options{};
  std::vector<T> start{};
  std::vector<T> x{};
  Summary summary{};

  Solved& solve() {
    options.start_from_x = !start.empty();
    x = start;
    x.resize(a.cols);
    summary = Solver(a, {.backend = Backend::cpu, .threads = 1}).solve(b, x, options);
    return *this;
  }
  [[nodiscard]] Verification check() const {
    return options.start_from_x ? verify(a, b, x, summary, options, start)
                                : verify(a, b, x, summary, options);
  }
};

std::string describe(const Verification& verification) {
  std::string text;
  for (const Check& check : verification.checks) {
    text += fmt::format("\n{} {} {} of {}: {}", check.name, to_string(check.verdict),
                        check.figure.value_or(0), check.allowance.value_or(0), check.note);
  }
  return text;
}

Check named(const Verification& verification, const std::string& name) {
  for (const Check& check : verification.checks) {
    if (check.name == name) return check;
  }
  ADD_FAILURE() << "no check is named " << name;
  return {};
}

void expect_verdict(const Verification& verification, const std::string& name, Verdict verdict) {
  EXPECT_EQ(to_string(named(verification, name).verdict), to_string(verdict))
      << name << describe(verification);
}

void expect_pass(const Verification& verification) {
  EXPECT_TRUE(verification.passed()) << describe(verification);
}

template <class T>
std::vector<T> random_values(std::mt19937& random, std::size_t size, double scale = 1) {
  using Real = decltype(std::real(T{}));
  std::normal_distribution<double> normal;
  std::vector<T> values(size);
  for (T& value : values) {
    value = static_cast<Real>(scale * normal(random));
    if constexpr (ComplexScalar<T>) value.imag(static_cast<Real>(scale * normal(random)));
  }
  return values;
}

/// Rows hold `per_row` entries, unsorted and sometimes repeated.
template <class T>
Solved<T> random_problem(std::mt19937& random, int rows, int cols, int per_row, double a_scale = 1,
                         double b_scale = 1) {
  CsrMatrix<T> a{rows, cols};
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < per_row; ++k) a.columns.push_back(static_cast<std::int32_t>(random() % cols));
    a.offsets.push_back(std::ssize(a.columns));
  }
  a.values = random_values<T>(random, a.columns.size(), a_scale);
  return {a, random_values<T>(random, rows, b_scale)};
}

Solved<double> wide_problem(const SolveOptions& options = {}) {
  std::mt19937 random(1);
  Solved<double> problem = random_problem<double>(random, 20, 50, 10);
  problem.options = options;
  return problem.solve();
}

SolveOptions random_options(std::mt19937& random) {
  SolveOptions options;
  options.max_iterations = random() % 3 == 0 ? 10 : 2000;
  if (random() % 2 == 0) options.iterations = std::int64_t{1} << (random() % 11);
  if (random() % 3 == 0) options.momentum = 0.3 * static_cast<double>(random() % 4);
  if (random() % 4 == 0) options.tolerance = 0;
  return options;
}

template <class T>
void expect_random_solves_pass(double extreme) {
  std::mt19937 random(7);
  const auto scale = [&] { return random() % 4 != 0 ? 1 : random() % 2 == 0 ? extreme : 1 / extreme; };
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(fmt::format("{}, trial {}", to_string(scalar_type_of<T>), trial));
    const int rows = 1 + static_cast<int>(random() % 24);
    const int cols = 1 + static_cast<int>(random() % 24);
    const int per_row = 1 + static_cast<int>(random() % 6);
    const double a_scale = scale();
    const double b_scale = a_scale == 1 ? scale() : random() % 2 == 0 ? a_scale : 1;
    const bool zero_rhs = random() % 10 == 0;
    Solved<T> problem = random_problem<T>(random, rows, cols, per_row, a_scale, zero_rhs ? 0 : b_scale);
    problem.options = random_options(random);
    if (random() % 3 == 0 && a_scale == b_scale) problem.start = random_values<T>(random, cols);
    if (random() % 4 == 0 && a_scale == 1) problem.options.step = std::pow(0.5, random() % 8);
    expect_pass(problem.solve().check());
  }
}

TEST(Verify, NeverFailsATrueSummary) {
  expect_random_solves_pass<float>(3e20);
  expect_random_solves_pass<ComplexFloat>(3e20);
  expect_random_solves_pass<double>(1e200);
  expect_random_solves_pass<ComplexDouble>(1e200);
}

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

TEST(Verify, HasNothingToCheckAfterABreakdown) {
  Solved<float> problem{{1, 1, {0, 1}, {0}, {1e-30F}}, {1e30F}};
  ASSERT_EQ(problem.solve().summary.status, Status::breakdown);
  for (const Check& check : problem.check().checks) EXPECT_EQ(check.verdict, Verdict::skipped) << check.name;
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
}  // namespace warpsolve
