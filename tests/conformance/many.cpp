// Several right-hand sides give what each gives alone, whether or not they share reads of the matrix.
#include <gmock/gmock.h>

#include "tests/conformance/problem.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::HasSubstr;

/// Of very different sizes, and the second is zero.
std::vector<Vector> sides(Eigen::Index rows, int count, bool complex) {
  std::vector<Vector> b;
  b.reserve(count);
  for (int k = 0; k < count; ++k)
    b.emplace_back((k == 1 ? 0 : std::ldexp(1.0, k % 5 * 30 - 60)) * random_vector(rows, complex, k));
  return b;
}

Configuration sharing(Configuration configuration, bool always) {
  configuration.overrides.always_share = always;
  return configuration;
}

void expect_as_alone(Subject& subject, const std::vector<Vector>& b, const SolveOptions& options,
                     double allowed) {
  const std::vector<Solution> together = subject.solve_many(b, options);
  ASSERT_EQ(together.size(), b.size());
  for (std::size_t k = 0; k < b.size(); ++k) {
    const Solution alone = subject.solve(b[k], options);
    EXPECT_EQ(together[k].summary.status, alone.summary.status) << k;
    EXPECT_EQ(together[k].summary.method, alone.summary.method) << k;
    EXPECT_NEAR(together[k].summary.iterations, alone.summary.iterations, 2 + 0.1 * alone.summary.iterations)
        << k;
    EXPECT_LE(relative_error(together[k].x, alone.x), allowed) << k;
  }
}

TEST_P(Conformance, ManyRightHandSidesAreAsOneByOne) {
  for (const bool always : {false, true}) {
    const auto subject = prepare(dominant_band(100, true, complex(), 1), sharing(GetParam(), always));
    for_each_method(all_methods, [&](Method method) {
      expect_as_alone(*subject, sides(100, 3, complex()), {.method = method}, 10 * default_tolerance());
    });
    expect_as_alone(*subject, sides(100, 19, complex()), {}, 10 * default_tolerance());
  }
}

TEST_P(Conformance, ManyRightHandSidesTakeEveryTerm) {
  const auto subject = prepare(Problem(complex()).a, sharing(GetParam(), true));
  const std::vector<Vector> b = sides(90, 5, complex());
  const double allowed = 200 * default_tolerance();
  for_each_method(least_squares_methods, [&](Method method) {
    expect_as_alone(
        *subject, b,
        {.method = method, .damp = 0.5, .weights = sirt, .precondition = Preconditioner::diagonal}, allowed);
  });
  expect_as_alone(*subject, b, {.l1 = 0.5}, allowed);
  if (complex()) return;
  expect_as_alone(*subject, b, {.lower = 0.0}, allowed);
  expect_as_alone(*subject, b, {.cones = std::array<std::int64_t, 2>{35, 5}}, allowed);
}

TEST_P(Conformance, EachRightHandSideHasItsOwnStartStatusAndMethod) {
  const auto subject = prepare(matrix_of({{1, 0, 0}, {0, 2, 0}, {0, 0, -1}}), sharing(GetParam(), true));
  const std::vector<Vector> b{vector_of({1, 2, 0}), vector_of({1, 0, 1}), vector_of({3, 2, 1})};
  const std::vector<Vector> x{vector_of({1, 1, 0}), vector_of({1, 0, -1}), vector_of({3, 1, -1})};
  const std::vector<Vector> starts{Vector::Zero(3), Vector::Zero(3), x[2]};
  const auto found = subject->solve_many(b, {.start_from_x = true, .record_history = true}, starts);
  for (std::size_t k = 0; k < 3; ++k) {
    EXPECT_EQ(found[k].summary.method, k == 1 ? Method::minres : Method::cg);
    EXPECT_LE(relative_error(found[k].x, x[k]), 10 * epsilon());
    EXPECT_EQ(found[k].summary.history.size(), found[k].summary.iterations);
  }
  EXPECT_EQ(found[2].summary.iterations, 0);
  const auto by_cg = subject->solve_many(b, {.method = Method::cg});
  EXPECT_EQ(by_cg[0].summary.status, Status::converged);
  EXPECT_EQ(by_cg[1].summary.status, Status::breakdown);
}

TEST_P(Conformance, ABadColumnIsRefusedByNumber) {
  std::vector<Vector> b = sides(90, 18, complex());
  b[17][5] = std::numeric_limits<double>::infinity();
  EXPECT_THAT(refusal_of([&] { prepare(Problem(complex()).a)->solve_many(b); }), HasSubstr("column 18 of b"));
}

TEST_P(Conformance, ManyDeterministicSolvesGiveTheSameBits) {
  Configuration configuration = sharing(GetParam(), true);
  configuration.options.deterministic = true;
  const auto subject = prepare(Problem(complex()).a, configuration);
  const std::vector<Vector> b = sides(90, 7, complex());
  const std::vector<Solution> first = subject->solve_many(b);
  for (int repeat = 0; repeat < 5; ++repeat) {
    const std::vector<Solution> again = subject->solve_many(b);
    for (std::size_t k = 0; k < b.size(); ++k) ASSERT_TRUE(again[k].x == first[k].x) << k;
  }
}

}  // namespace
}  // namespace warpsolve::testing
