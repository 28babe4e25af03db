// GMRES and MINRES against their definition, and on what has caught other solvers.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using namespace std::complex_literals;
using ::testing::Contains;
using ::testing::HasSubstr;

/// Hermitian, with eigenvalues of both signs that keep away from zero.
Sparse indefinite_band(int size, bool complex) {
  Sparse a = dominant_band(size, true, complex, 1);
  for (int i = 0; i < size; i += 3) a.coeffRef(i, i) *= -1;
  return a;
}

Vector least_residual(const Sparse& a, const Vector& b, int count) {
  const Map forward = [&](const Vector& v) -> Vector { return a * v; };
  return best_in_krylov_space(forward, b, count, forward, b);
}

TEST_P(Conformance, GmresAndMinresIteratesHaveTheLeastResidual) {
  for_each_method(std::array{Method::gmres, Method::minres}, [&](Method method) {
    const Sparse a =
        method == Method::gmres ? dominant_band(70, false, complex(), 1) : indefinite_band(70, complex());
    const Vector b = random_vector(70, complex(), 2);
    const auto subject = prepare(a);
    for (const int count : {1, 2, 6}) {
      const Vector right = least_residual(a, b, count);
      const auto [summary, x] =
          subject->solve(b, {.method = method, .iterations = count, .record_history = true});
      EXPECT_EQ(summary.status, Status::completed);
      EXPECT_LE(relative_error(x, right), 100 * epsilon());
      ASSERT_EQ(summary.history.size(), count);
      EXPECT_NEAR(summary.history.back().residual_norm, (b - a * right).norm(), 100 * epsilon() * b.norm());
    }
  });
}

TEST_P(Conformance, ABriefRunOfGmresStartsEachCycleFromTheLast) {
  const Sparse a = indefinite_band(2300, complex());
  const Vector b = random_vector(a.rows(), complex(), 2);
  Vector right = Vector::Zero(a.cols());
  for (const int count : {3, 3, 2}) right += least_residual(a, b - a * right, count);
  const auto subject = prepare(a);
  EXPECT_LE(relative_error(subject->solve(b, {.iterations = 8, .restart = 3}).x, right), 200 * epsilon());
  EXPECT_LE(relative_error(subject->solve(b, {.method = Method::minres, .iterations = 4}).x,
                           least_residual(a, b, 4)),
            200 * epsilon());
}

/// One pass of classical Gram-Schmidt stalls here, orders of magnitude short.
TEST_P(Conformance, GmresKeepsItsBasisOrthogonalEnoughToFinishInTime) {
  constexpr int size = 80;
  std::vector<double> entries(size);
  for (int i = 0; i < size; ++i)
    entries[i] = static_cast<float>(std::pow(single() ? 1e3 : 1e9, -i / (size - 1.0)));
  const Sparse a = diagonal_of(entries);
  const Vector b = a * random_vector(size, complex(), 1);
  const auto subject = prepare(a);
  EXPECT_LE((b - a * subject->solve(b, {.iterations = size, .restart = size}).x).norm(),
            30 * epsilon() * b.norm());
  EXPECT_TRUE(subject->solve(b, {.tolerance = 30 * epsilon(), .restart = size}).summary.has_answer());
}

TEST_P(Conformance, GmresPitfalls) {
  const SolveOptions gmres{.method = Method::gmres};
  const auto exact =
      prepare(matrix_of({{2, 1}, {0, 3}}))
          ->solve(vector_of({3, 3}), {.method = Method::gmres, .start_from_x = true}, vector_of({1, 1}));
  EXPECT_EQ(exact.summary.status, Status::converged);
  EXPECT_EQ(exact.summary.iterations, 0);
  EXPECT_EQ(exact.x, vector_of({1, 1}));

  const auto nilpotent = prepare(matrix_of({{0, 1}, {0, 0}}))->solve(vector_of({1, 0}), gmres);
  EXPECT_EQ(nilpotent.summary.status, Status::breakdown);
  EXPECT_TRUE(nilpotent.x.allFinite());

  Sparse shift(40, 40);
  for (int i = 0; i < 40; ++i) shift.insert((i + 1) % 40, i) = 1;
  shift.makeCompressed();
  const auto cyclic = prepare(shift);
  const Vector first = Vector::Unit(40, 0);
  EXPECT_FALSE(cyclic->solve(first, {.max_iterations = 45, .restart = 30}).summary.has_answer());
  const Summary stalled = cyclic->solve(first, gmres).summary;
  EXPECT_LE(stalled.iterations, 60);
  EXPECT_LE(cyclic->solve(first, {.method = Method::gmres, .precondition = Preconditioner::block})
                .summary.iterations,
            60);
  EXPECT_THAT(stalled.warnings, Contains(HasSubstr("restart is too short")));
  EXPECT_LE(relative_error(cyclic->solve(first, {.restart = 40}).x, Vector::Unit(40, 39)), 10 * epsilon());

  if (!complex()) return;
  const auto [summary, x] =
      prepare(matrix_of({{1i, 1}, {2, 1.0 - 1i}}))->solve(vector_of({2i, 3.0 + 1i}), gmres);
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_EQ(summary.iterations, 2);
  EXPECT_LE(relative_error(x, vector_of({1, 1i})), 20 * epsilon());
}

TEST_P(Conformance, MinresPitfalls) {
  const SolveOptions minres{.method = Method::minres};
  const auto large = prepare(diagonal_of({1, -2, 4}))->solve(4e12 * Vector::Ones(3), minres);
  EXPECT_EQ(large.summary.status, Status::converged);
  EXPECT_LE(relative_error(large.x, 1e12 * vector_of({4, -2, 1})), 20 * epsilon());

  const auto singular = prepare(diagonal_of({3, 0, 2}));
  const auto [summary, x] = singular->solve(vector_of({6, 1, 2}), minres);
  EXPECT_EQ(summary.stopped_by, StoppingTest::normal_residual);
  EXPECT_THAT(summary.warnings, Contains(HasSubstr("inconsistent")));
  EXPECT_LE(relative_error(vector_of({x[0], x[2]}), vector_of({2, 1})), 100 * epsilon());
  EXPECT_LE(std::abs(x[1]), 10);
  EXPECT_LE(relative_error(singular->solve(vector_of({6, 1, 2})).x, vector_of({2, 0, 1})), 100 * epsilon());

  if (!complex()) return;
  EXPECT_LE(relative_error(prepare(matrix_of({{1, 2i}, {-2i, 1}}))->solve(vector_of({3, 0}), minres).x,
                           vector_of({-1, -2i})),
            20 * epsilon());
}

TEST_P(Conformance, MinresStopsBeforeItRunsOffAlongTheNullSpace) {
  constexpr int side = 14;
  Sparse neumann(side * side, side * side);
  for (int i = 0; i < side * side; ++i) {
    for (const int j : {(i + 1) % side == 0 ? side * side : i + 1, i + side}) {
      if (j >= side * side) continue;
      neumann.coeffRef(i, j) = -1;
      neumann.coeffRef(j, i) = -1;
      neumann.coeffRef(i, i) += 1;
      neumann.coeffRef(j, j) += 1;
    }
  }
  neumann.makeCompressed();
  const Vector b = random_vector(neumann.rows(), complex(), 1).array() + 0.1;
  const Vector least = least_squares(neumann, b);
  const auto subject = prepare(neumann);
  for (const SolveOptions& options :
       {SolveOptions{.method = Method::minres}, {.method = Method::minres, .iterations = 150}}) {
    const auto [summary, x] = subject->solve(b, options);
    EXPECT_FALSE(summary.warnings.empty());
    EXPECT_LE(relative_error(neumann * x, neumann * least), 40 * std::sqrt(epsilon()));
    EXPECT_LE(x.norm(), 100 * least.norm());
  }
}

TEST_P(Conformance, AutomaticGoesOnWithMinresWhereCgFindsTheMatrixIndefinite) {
  const Sparse a = indefinite_band(70, complex());
  const Vector solution = random_vector(70, complex(), 2);
  const auto [summary, x] = prepare(a)->solve(a * solution);
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_EQ(summary.method, Method::minres);
  EXPECT_EQ(summary.abandoned_method, Method::cg);
  EXPECT_LE(relative_error(x, solution), 30 * default_tolerance());
}

}  // namespace
}  // namespace warpsolve::testing
