// Least squares that the plain method is slow on, and that the normal equations' inverse makes quick.
#include <algorithm>
#include <random>

#include "tests/conformance/inverses.hpp"

namespace warpsolve::testing {
namespace {

/// Dummies for workers, firms and years. Firms lie along `chains` lines, on which some workers move to the
/// next.
Sparse panel(int firms, int chains) {
  constexpr int years = 4;
  constexpr int each = 3;
  const int workers = each * firms;
  Entries entries;
  for (int row = 0; row < workers * years; ++row) {
    const int worker = row / years;
    const int firm = worker / each;
    const bool moves = worker % each == 0 && (firm + 1) % (firms / chains) != 0 && row % years > firm % 3;
    entries.insert(entries.end(), {{row, worker, 1},
                                   {row, workers + firm + (moves ? 1 : 0), 1},
                                   {row, workers + firms + row % years, 1}});
  }
  return assembled(workers * years, workers + firms + years, entries);
}

Sparse with_columns_shuffled(const Sparse& a) {
  Eigen::PermutationMatrix<Eigen::Dynamic> places(a.cols());
  places.setIdentity();
  std::shuffle(places.indices().begin(), places.indices().end(), std::mt19937(1));
  return a * places;
}

/// Points with three unknowns, each seen by a few consecutive cameras with nine, and a ridge.
Sparse bundle(int cameras, int points, bool complex) {
  const Vector lots = random_vector(Eigen::Index{points} * 4 * 2 * 12, complex, 4);
  Entries entries;
  int row = 0;
  for (int point = 0, k = 0; point < points; ++point) {
    for (int seen = 0; seen < 2 * (2 + point % 3); ++seen, ++row) {
      const int camera = point * (cameras - 3) / points + seen / 2;
      for (int j = 0; j < 12; ++j)
        entries.emplace_back(row, j < 9 ? 9 * camera + j : 9 * cameras + 3 * point + j - 9, lots[k++]);
    }
  }
  const Sparse jacobian = assembled(row, 9 * cameras + 3 * points, entries);
  return stacked(jacobian, 0x1p-4 * identity(jacobian.cols()));
}

/// What lies in the range of A^H is the least-norm solution for its own image.
Vector in_row_space(const Sparse& a, bool complex) {
  return a.adjoint() * random_vector(a.rows(), complex, 2);
}

TEST_P(Inverses, RankDeficientRegressionsGetTheirLeastNormAnswer) {
  if (single()) GTEST_SKIP() << "these are singular in single precision well beyond their null vectors";
  const Sparse grid = differences(160);
  const Sparse weighted = scaled(random_scales(grid.rows(), 4, 1), grid, Eigen::VectorXd::Ones(grid.cols()));
  for (const Sparse& a :
       {panel(12000, 1), panel(12000, 20), with_columns_shuffled(panel(12000, 20)), weighted}) {
    const auto subject = prepare(a);
    const Vector right = in_row_space(a, complex());
    EXPECT_NE(expect_found(*subject, a, right, {}, 1e-5).precondition, Preconditioner::diagonal);
    EXPECT_LE(expect_found(*subject, a, right, {}, 1e-5).iterations, 80);

    const Vector b = random_vector(a.rows(), complex(), 3);
    const auto [summary, x] = subject->solve(b);
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_LE(summary.iterations, 100);
    EXPECT_LE((a.adjoint() * (b - a * x)).norm(), 1e-10 * spectral_norm(a, 30) * (b - a * x).norm());
    EXPECT_LE(relative_error(subject->solve(a * x).x, x), 1e-5);
  }
}

/// Second differences along lines of one length, each of which leaves a constant and a slope free.
Sparse bends(int lines, int length) {
  Entries entries;
  int row = 0;
  for (int i = 0; i < lines * length; ++i) {
    if (i % length + 2 >= length) continue;
    entries.insert(entries.end(), {{row, i, 1}, {row, i + 1, -2}, {row, i + 2, 1}});
    ++row;
  }
  return assembled(row, lines * length, entries);
}

TEST_P(Inverses, ShiftedFactorsHideNoError) {
  for (const int length : {140, 180, 220}) {
    const Sparse line = bends(1, length);
    Entries entries;
    add_block(entries, line, 0, 0);
    add_block(entries, line.leftCols(20), 0, length);
    const Sparse a = assembled(length - 2, length + 20, entries);
    for (unsigned seed = 0; seed < 8; ++seed) {
      const Vector b = a * random_vector(a.cols(), complex(), seed);
      const auto [summary, x] = prepare(a)->solve(b);
      if (summary.warnings.empty()) {
        EXPECT_LE(relative_error(x, least_squares(a, b)), 1e-2) << length << " " << seed;
      }
    }
  }
}

TEST_P(Inverses, FactorsKeepTheLeastNormAmongAnyNumberOfNullVectors) {
  if (single()) GTEST_SKIP() << "these are singular in single precision well beyond their null vectors";
  const Sparse even = bends(10, 800);
  const Sparse wide = scaled(random_scales(even.rows(), 20, 1), even, Eigen::VectorXd::Ones(even.cols()));
  const Sparse tall = stacked(even, 0.5 * even);
  const Vector right = in_row_space(even, complex());
  for (const Sparse& a : {even, wide, tall}) {
    const Summary summary = expect_found(*prepare(a), a, right, {}, 1e-5);
    EXPECT_EQ(summary.precondition, Preconditioner::ilu);
    EXPECT_LE(summary.iterations, 5000);
  }
}

TEST_P(Inverses, SmoothingRowsHideNoNullVector) {
  constexpr int side = 12;
  const Sparse smoothing = diffusion(side, [](int, int) { return 1; }, 0);
  // Only the first of these feels a constant.
  for (const Sparse& data :
       {random_rows(40, side * side, [](int) { return 9; }, complex(), 1), differences(side)}) {
    for (const Sparse& a : {stacked(data, smoothing), stacked(smoothing, data)}) {
      const Vector right = in_row_space(a, complex());
      const SolveOptions options{.precondition = Preconditioner::diagonal,
                                 .solution = SolutionKind::least_norm};
      expect_found(*prepare(a), a, right, options, single() ? 1e-3 : 1e-7);
    }
  }
}

TEST_P(Inverses, NoRemedyRunsOffWhereTheRankIsLostAndBIsOutOfReach) {
  const Sparse line = bends(1, 60);
  const Sparse neumann = diffusion(16, [](int, int) { return 1; }, 0);
  for (unsigned seed = 0; seed < 6; ++seed) {
    for (const Sparse& a : {stacked(line, 0.5 * line),
                            scaled(random_scales(256, 3, seed), neumann, Eigen::VectorXd::Ones(256))}) {
      const Vector b = random_vector(a.rows(), complex(), seed);
      const auto [summary, x] = prepare(a)->solve(b);
      EXPECT_TRUE(summary.has_answer()) << seed;
      EXPECT_LE(relative_error(x, least_squares(a, b)), single() ? 3e-2 : 1e-6) << seed;
    }
  }
}

TEST_P(Inverses, AGraphInManyPiecesNeedsNoProbe) {
  if (single()) GTEST_SKIP() << "it is singular in single precision well beyond its null vectors";
  constexpr int length = 1000;
  Entries entries;
  for (int i = 1; i < 30 * length; ++i) {
    if (i % length != 0)
      entries.insert(entries.end(), {{i, i, 1}, {i - 1, i - 1, 1}, {i, i - 1, -1}, {i - 1, i, -1}});
  }
  const Sparse a = assembled(30 * length, 30 * length, entries);
  Vector right = random_vector(a.cols(), complex(), 1);
  for (int first = 0; first < a.cols(); first += length)
    right.segment(first, length).array() -= right.segment(first, length).mean();
  EXPECT_EQ(expect_found(*prepare(a), a, right, {}, 1e-5).precondition, Preconditioner::amg);
}

TEST_P(Inverses, BothServeLeastSquaresWithItsTerms) {
  const Sparse crowded = stacked(differences(12), random_rows(3, 144, [](int) { return 100; }, complex(), 1));
  for (const Sparse& a : {bundle(8, 60, complex()), crowded, panel(40, 2)}) {
    const auto subject = prepare(a);
    const Vector b = random_vector(a.rows(), complex(), 2);
    const Eigen::VectorXd weights = random_scales(a.rows(), 3, 3);
    const Reals given(weights, single());
    const Vector right = least_squares(a, b, 0.25, weights);
    for (const Preconditioner inverse : {Preconditioner::amg, Preconditioner::ilu}) {
      for_each_method(std::array{Method::automatic, Method::lsqr, Method::cgls}, [&](Method method) {
        const auto [summary, x] = subject->solve(
            b, {.method = method, .damp = 0.25, .weights = given.weights(), .precondition = inverse});
        EXPECT_TRUE(summary.has_answer());
        EXPECT_EQ(summary.precondition, inverse);
        EXPECT_LE(summary.iterations, inverse == Preconditioner::ilu ? 20 : 80);
        EXPECT_LE(relative_error(x, right), single() ? 1e-2 : 1e-7);
      });
    }
  }
}

TEST_P(Inverses, ALongColumnOfCamerasIsEliminatedExactly) {
  const Sparse a = bundle(5, 2500, complex());
  const Summary summary = expect_found(*prepare(a), a, random_vector(a.cols(), complex(), 1),
                                       {.precondition = Preconditioner::amg}, single() ? 1e-2 : 1e-7);
  EXPECT_THAT(hierarchy_of(summary).level_sizes, ::testing::ElementsAre(45));
  EXPECT_LE(summary.iterations, 60);
}

TEST_P(Inverses, AccuracyDoesNotFallWithTheSquareOfTheCondition) {
  if (single()) GTEST_SKIP() << "it is singular in single precision";
  // Second differences, twice over: its condition number is 6e5, and that of its normal equations 4e11.
  constexpr int size = 1200;
  Entries entries;
  for (int i = 0; i < size; ++i) entries.emplace_back(i, i, 2);
  for (int i = 1; i < size; ++i) entries.insert(entries.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
  const Sparse square = assembled(size, size, entries);
  const Sparse a = stacked(square, square);
  const Summary summary = expect_found(*prepare(a), a, random_vector(size, complex(), 1), {}, 1e-6);
  EXPECT_EQ(summary.precondition, Preconditioner::ilu);
  EXPECT_LE(summary.iterations, 1000);
}

}  // namespace
}  // namespace warpsolve::testing
