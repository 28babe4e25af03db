// When `automatic` turns to multigrid, and that its answer stays the least-norm one.
#include "tests/conformance/meshes.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::IsEmpty;

/// A line is slow enough at any size.
Entries line(int first, int length, double coupling = -1) {
  Entries entries;
  for (int i = first + 1; i < first + length; ++i)
    entries.insert(entries.end(), {{i, i, 1}, {i - 1, i - 1, 1}, {i, i - 1, coupling}, {i - 1, i, coupling}});
  return entries;
}

TEST_P(Amg, ASlowSolveTurnsToItAndTheNextStartsWithIt) {
  if (single()) GTEST_SKIP() << "the plain method reaches single precision first";
  const Sparse a = poisson(360);
  const auto subject = prepare(a);
  const Summary first = expect_solved(*subject, a, {}, complex(), default_tolerance() * 2);
  const Summary again = expect_solved(*subject, a, {}, complex(), default_tolerance() * 2);
  EXPECT_GT(hierarchy_of(first).level_sizes.size(), 2);
  EXPECT_EQ(first.solution, SolutionKind::least_norm);
  EXPECT_THAT(first.warnings, IsEmpty());
  EXPECT_GT(first.precondition_seconds, 0);
  EXPECT_LE(first.iterations, 400);
  EXPECT_EQ(again.precondition_seconds, 0);
  EXPECT_LE(again.iterations, 30);
}

TEST_P(Amg, ADeterministicSolveTakesTheSameRouteEachTime) {
  Configuration deterministic = GetParam();
  deterministic.options.deterministic = true;
  Entries entries = line(0, 4000);
  entries.emplace_back(0, 0, 1);
  const auto subject = prepare(assembled(4000, 4000, entries), deterministic);
  const Vector b = random_vector(4000, complex(), 1);
  const Solution first = subject->solve(b);
  const Solution again = subject->solve(b);
  EXPECT_GT(first.summary.precondition_seconds, 0);
  EXPECT_EQ(again.summary.iterations, first.summary.iterations);
  EXPECT_TRUE(again.x == first.x);
}

TEST_P(Amg, AnEasyOrUnsuitableSystemDoesWithout) {
  const Sparse easy = poisson(64) + diagonal_of(std::vector(4096, 0.25));
  const Summary quick = expect_solved(*prepare(easy), easy, {}, complex(), 2 * default_tolerance());
  EXPECT_EQ(quick.precondition_seconds, 0);
  EXPECT_FALSE(quick.multigrid);

  const Sparse waves = poisson(50) - diagonal_of(std::vector(2500, 0.5));
  const Summary slow = expect_solved(*prepare(waves), waves, {}, complex(), 2 * default_tolerance());
  const SolveOptions plain{.precondition = Preconditioner::none};
  EXPECT_FALSE(slow.multigrid);
  EXPECT_LE(
      slow.iterations,
      1.05 * expect_solved(*prepare(waves), waves, plain, complex(), 2 * default_tolerance()).iterations);
}

TEST_P(Amg, AnIndefiniteSystemThatLooksSmoothDoesWithout) {
  if (single()) GTEST_SKIP() << "it is too near singular for single precision";
  const Sparse waves = poisson(120) - diagonal_of(std::vector(14400, 0.0703125));
  const auto iterations = [&](Preconditioner precondition) {
    const Summary summary = expect_solved(*prepare(waves), waves, {.precondition = precondition}, complex(),
                                          2 * default_tolerance());
    EXPECT_FALSE(summary.multigrid);
    return static_cast<double>(summary.iterations);
  };
  EXPECT_LE(iterations(Preconditioner::automatic), 1.15 * iterations(Preconditioner::none));
}

TEST_P(Amg, NewValuesThatAreEasyDoWithout) {
  Entries entries = line(0, 4000);
  entries.emplace_back(0, 0, 1);
  const Sparse hard = assembled(4000, 4000, entries);
  const auto subject = prepare(hard);
  EXPECT_GT(subject->solve(Vector::Ones(4000)).summary.precondition_seconds, 0);
  subject->replace_values(Sparse(hard + diagonal_of(std::vector(4000, 1.0))));
  EXPECT_FALSE(subject->solve(Vector::Ones(4000)).summary.multigrid);
}

/// `null` has orthogonal columns, which span the null space.
void expect_least_norm(Subject& subject, const Sparse& a, const Eigen::MatrixXcd& null, bool complex) {
  Vector right = random_vector(a.cols(), complex, 3);
  for (const auto& column : null.colwise()) right -= column.dot(right) / column.squaredNorm() * column;
  const auto [summary, x] = subject.solve(a * right);
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_GT(summary.precondition_seconds, 0);
  EXPECT_THAT(summary.warnings, IsEmpty());
  EXPECT_LE(relative_error(x, right), 1e-4);
}

TEST_P(Amg, TheDefaultAnswerToASingularSystemIsStillTheLeastNormOne) {
  if (single()) GTEST_SKIP() << "these lines are singular in single precision well beyond their null vectors";
  constexpr int length = 3000;
  // The second line's null vector alternates, which no constant on its aggregates can show.
  for (const auto& [anchor, coupling] : {std::pair(0, -1), std::pair(1, -1), std::pair(1, 1)}) {
    SCOPED_TRACE(::testing::Message() << anchor << ", " << coupling);
    constexpr int other = 301;
    Entries entries = line(0, length);
    entries.emplace_back(0, 0, anchor);
    for (const auto& entry : line(length, other, coupling)) entries.push_back(entry);
    Eigen::MatrixXcd null = Eigen::MatrixXcd::Zero(length + other, 2 - anchor);
    for (int i = 0; i < other; ++i) null(length + i, 0) = i % 2 == 0 ? 1 : -coupling;
    if (anchor == 0) null.col(1).head(length).setOnes();
    const Sparse a = assembled(length + other, length + other, entries);
    expect_least_norm(*prepare(a), a, null, complex());
  }
}

TEST_P(Amg, OneWeightOfTheWrongSignCanMakeANullVector) {
  if (single()) GTEST_SKIP() << "this line is singular in single precision well beyond its null vector";
  constexpr int length = 3000;
  Entries entries = line(0, length + 2);
  constexpr int corner = length - 1;
  constexpr int tip = length + 1;
  entries.insert(
      entries.end(),
      {{0, 0, 1}, {corner, corner, -0.5}, {tip, tip, -0.5}, {corner, tip, 0.5}, {tip, corner, 0.5}});
  const Sparse a = assembled(length + 2, length + 2, entries);
  Vector null = Vector::Zero(length + 2);
  null.tail(2) << 1, 2;
  expect_least_norm(*prepare(a), a, null, complex());
}

TEST_P(Amg, ASingularSystemReachesRoundingLevelWithIt) {
  constexpr int side = 200;
  const Sparse a = assembled(side * side, side * side, plate(side));
  Vector b = random_vector(a.rows(), complex(), 1);
  b.array() -= b.mean();
  const auto subject = prepare(a);
  for (const double mean : {0.0, 1e-3}) {
    const auto [summary, x] =
        subject->solve(b.array() + mean, {.tolerance = 1e-17, .precondition = Preconditioner::amg});
    EXPECT_EQ(summary.method, Method::cg);
    EXPECT_LE(summary.iterations, 80);
    EXPECT_LE((b - a * x).norm(), 10 * epsilon() * x.norm());
  }
}

TEST_P(Amg, NearNullVectorsThatMissTheNullSpaceDoNotHideIt) {
  if (GetParam().scalar != ScalarType::float64) GTEST_SKIP() << "one scalar type shows it";
  constexpr int length = 300;
  Entries entries = line(0, length);
  for (const auto& entry : line(length, length)) entries.push_back(entry);
  const Sparse a = assembled(2 * length, 2 * length, entries);
  Vector right = random_vector(a.cols(), false, 3);
  right.head(length).array() -= right.head(length).mean();
  right.tail(length).array() -= right.tail(length).mean();
  std::vector<double> wrong(a.cols());
  for (int i = 0; i < a.cols(); ++i) wrong[i] = 2 + std::sin(i);
  const auto [summary, x] =
      prepare(a)->solve(a * right, {.solution = SolutionKind::least_norm, .near_null = wrong});
  EXPECT_EQ(summary.precondition, Preconditioner::amg);
  EXPECT_LE(relative_error(x, right), 1e-5);
}

TEST_P(Amg, ABodyOnAPinStillTurns) {
  if (single()) GTEST_SKIP() << "a slender truss is singular in single precision";
  const Sparse a = truss(300, 12, 1);
  expect_least_norm(*prepare(a), a, rotation(300, 12), complex());
}

}  // namespace
}  // namespace warpsolve::testing
