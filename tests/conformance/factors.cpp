// The ilu preconditioner, by name and by default.
#include "tests/conformance/inverses.hpp"
#include "tests/support/refusal.hpp"

namespace warpsolve::testing {
namespace {

const SolveOptions ilu{.precondition = Preconditioner::ilu};

TEST_P(Inverses, FactorsNeedNoDiagonal) {
  const double allowed = single() ? 1e-5 : 1e-10;
  for (const auto& [a, right] : {std::pair(matrix_of({{2, 1}, {1, 0}}), vector_of({1, 2})),
                                 std::pair(matrix_of({{0, 1}, {2, 0}}), vector_of({2, 3})),
                                 std::pair(matrix_of({{0, 1}, {1, 0}}), vector_of({2, 3}))}) {
    const Summary summary = expect_found(*prepare(a), a, right, ilu, allowed);
    EXPECT_EQ(summary.precondition, Preconditioner::ilu);
    EXPECT_LE(summary.iterations, 2);
  }
}

TEST_P(Inverses, EveryKrylovMethodTakesFactors) {
  // Its incomplete Cholesky factor has a negative pivot.
  const Sparse a = matrix_of({{5, 3, 0, -3}, {3, 5, 3, 0}, {0, 3, 5, 3}, {-3, 0, 3, 5}});
  const auto subject = prepare(a);
  for_each_method(krylov_methods, [&](Method method) {
    const SolveOptions options{.method = method, .precondition = Preconditioner::ilu};
    EXPECT_LE(expect_found(*subject, a, Vector::Ones(4), options, single() ? 1e-4 : 1e-9).iterations, 3);
  });
  EXPECT_THAT(
      refusal_of([&] { subject->solve(Vector::Ones(4), {.l1 = 1, .precondition = Preconditioner::ilu}); }),
      ::testing::HasSubstr("landweber takes no ilu"));
}

/// Its large entries lie anywhere but on the diagonal, and its lines have units of their own.
Sparse scrambled(const Sparse& a, int most_exponent) {
  const Eigen::Index size = a.rows();
  Entries moves;
  for (int i = 0; i < size; ++i) moves.emplace_back(i, (i * 7919LL + 3) % size, 1);
  return scaled(random_scales(size, most_exponent, 1),
                assembled(static_cast<int>(size), static_cast<int>(size), moves) * a,
                Eigen::VectorXd::Ones(size));
}

TEST_P(Inverses, ASmallHardSystemGetsFactorsByDefault) {
  if (single()) GTEST_SKIP() << "these are singular in single precision";
  const Sparse line = assembled(900, 900, [] {
    Entries entries;
    for (int i = 0; i < 900; ++i) entries.emplace_back(i, i, 2);
    for (int i = 1; i < 900; ++i) entries.insert(entries.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
    return entries;
  }());
  for (const Sparse& a : {scrambled(transport(40, 3), 8), Sparse(poisson(40) - 2.125 * identity(1600)),
                          scrambled(line, 0), Sparse(poisson(40) * poisson(40))}) {
    const auto subject = prepare(a);
    const Vector right = random_vector(a.cols(), complex(), 1);
    const Summary first = expect_found(*subject, a, right, {}, 1e-6);
    // A GPU runs so many in about the time that the factors take.
    if (GetParam().options.backend != Backend::cpu && first.precondition != Preconditioner::ilu &&
        first.iterations < 2000)
      continue;
    EXPECT_EQ(first.precondition, Preconditioner::ilu);
    const Summary again = expect_found(*subject, a, right, {}, 1e-6);
    EXPECT_LE(again.iterations, 3);
    EXPECT_EQ(again.precondition_seconds, 0);
    subject->replace_values(Sparse(3 * a));
    EXPECT_LE(expect_found(*subject, 3 * a, right, {}, 1e-6).iterations, 3);
  }
}

TEST_P(Inverses, UnusedUnknownsCostTheOthersNoFactors) {
  const Sparse used = transport(12, 3);
  Entries entries;
  add_block(entries, used, 20, 20);
  const Sparse a = assembled(200, 200, entries);
  Vector right = Vector::Zero(200);
  right.segment(20, used.cols()) = random_vector(used.cols(), complex(), 1);
  const auto [summary, x] = prepare(a)->solve(a * right, ilu);
  EXPECT_EQ(summary.iterations, 1);
  EXPECT_LE(relative_error(x, right), single() ? 1e-4 : 1e-10);
}

TEST_P(Inverses, FactorsOfASingularMatrixLeadToTheLeastNormAnswerIfAsked) {
  const Sparse a = poisson(20, 0);
  const auto subject = prepare(a);
  for (const Method method : {Method::automatic, Method::cg, Method::minres, Method::gmres}) {
    for (unsigned seed = 1; seed <= 3; ++seed) {
      SCOPED_TRACE(::testing::Message() << to_string(method) << ", seed " << seed);
      // Thirds are rounded, which puts b slightly out of the matrix's range.
      Vector right = random_vector(a.cols(), complex(), seed) / 3;
      right.array() -= right.mean();
      const Vector b = a * right;
      const auto [summary, x] = subject->solve(
          b, {.method = method, .precondition = Preconditioner::ilu, .solution = SolutionKind::least_norm});
      EXPECT_THAT(summary.warnings, ::testing::IsEmpty());
      EXPECT_LE(relative_error(x, right), single() ? 1e-3 : 1e-8);
    }
  }
}

TEST_P(Inverses, ATimeLimitLeavesLaterSolvesNoPoorerFactors) {
  const Sparse a = transport(40, 3);
  const auto subject = prepare(a);
  const Vector right = random_vector(a.cols(), complex(), 1);
  subject->solve(a * right, {.time_limit = 1e-9, .precondition = Preconditioner::ilu});
  const Summary summary = expect_found(*subject, a, right, ilu, single() ? 1e-3 : 1e-10);
  EXPECT_EQ(summary.iterations, 1);
  EXPECT_GT(summary.precondition_seconds, 0);
}

TEST_P(Inverses, OnlyFactorsThatWouldFillInAreIncomplete) {
  if (GetParam().scalar != ScalarType::float64) GTEST_SKIP() << "one scalar type shows it";
  constexpr int size = 16384;
  Entries bordered;
  add_block(bordered, transport(128, 2), 0, 0);
  for (int j = 1; j < size; ++j) bordered.insert(bordered.end(), {{0, j, 0x1p-12}, {j, 0, -0x1p-13}});
  const Sparse expander = random_rows(size, size, [](int) { return 7; }, false, 1) + 8 * identity(size);
  for (const auto& [given, fills] :
       {std::pair(assembled(size, size, bordered), false), std::pair(expander, true)}) {
    const Sparse a = scrambled(given, 8);
    const Summary summary = expect_found(*prepare(a), a, random_vector(size, false, 1), ilu, 1e-6);
    EXPECT_EQ(summary.precondition, Preconditioner::ilu);
    EXPECT_EQ(summary.iterations > 1, fills);
    EXPECT_LE(summary.iterations, 40);
  }
}

TEST_P(Inverses, ADeterministicSolveTakesOneRouteEveryTime) {
  Configuration configuration = GetParam();
  configuration.options.deterministic = true;
  const Sparse a = poisson(48) * poisson(48);
  const auto subject = prepare(a, configuration);
  const Vector b = random_vector(a.rows(), complex(), 1);
  const Solution first = subject->solve(b, {.max_iterations = 3000});
  const Solution second = subject->solve(b, {.max_iterations = 3000});
  EXPECT_EQ(first.summary.iterations, second.summary.iterations);
  EXPECT_TRUE(first.x == second.x);
}

}  // namespace
}  // namespace warpsolve::testing
