// The Solver's own duties, whatever its back end: operands, options, choosing a device and misuse.
#include <gmock/gmock.h>

#include <Eigen/Dense>
#include <limits>
#include <warpsolve/devices.hpp>
#include <warpsolve/eigen.hpp>
#include <warpsolve/verify.hpp>

#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const CsrMatrix<double> one_two{2, 2, {0, 1, 2}, {0, 1}, {1, 2}};

TEST(Solver, TakesEigenMatricesOfEveryKind) {
  const Sparse a = random_rows(30, 20, [](int row) { return 3 + row % 4; }, true, 1);
  const Vector x = random_vector(20, true, 2);
  const Eigen::MatrixXcd dense = a;
  const Eigen::SparseMatrix<Number> by_columns = a;
  Sparse with_gaps = a;
  with_gaps.reserve(Eigen::VectorXi::Constant(30, 2));
  const auto error_of = [&](const auto& matrix) {
    Vector y(30);
    Solver(matrix).multiply(x, y);
    return relative_error(y, dense * x);
  };
  EXPECT_LE(error_of(a), 1e-15);
  EXPECT_LE(error_of(by_columns), 1e-15);
  EXPECT_LE(error_of(with_gaps), 1e-15);
  EXPECT_LE(error_of(dense), 1e-15);
  EXPECT_LE(error_of(Eigen::MatrixXcd(dense.adjoint()).adjoint()), 1e-15);
  EXPECT_LE(error_of(Sparse(a.adjoint()).adjoint()), 1e-15);
}

TEST(Solver, ARealMatrixSeenAsComplexIsSolvedAndVerified) {
  const auto a = as_complex(csr_view(one_two));
  const std::vector<Number> b{{1, 2}, {6, -8}};
  std::vector<Number> x(2);
  const Summary summary = Solver(a).solve(b, x);
  EXPECT_LE(std::abs(x[0] - Number(1, 2)) + std::abs(x[1] - Number(3, -4)), 1e-9);
  EXPECT_TRUE(verify(a, b, x, summary).passed());
}

TEST(Solver, ADenseEigenMatrixLosesOnlyItsZeros) {
  const Eigen::Matrix2cf tiny = 1e-25F * Eigen::Matrix2cf{{1, 0}, {2, 4}};
  Solver solver(tiny);
  EXPECT_EQ(solver.setup().nnz, 3);
  Eigen::Vector2cf x;
  EXPECT_TRUE(solver.solve(Eigen::Vector2cf(1e-25F, 1e-24F), x).has_answer());
  EXPECT_LE((x - Eigen::Vector2cf(1, 2)).norm(), 1e-3);
}

TEST(Solver, ANaNInADenseEigenMatrixIsRefused) {
  Eigen::Matrix2d dense = Eigen::Matrix2d::Identity();
  dense(1, 0) = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(refusal_of([&] { Solver solver(dense); }), HasSubstr("row 1, column 0"));
}

TEST(Solver, TakesContiguousEigenBlocksAndRefusesStridedOnes) {
  Solver solver(one_two);
  Eigen::Matrix2d columns{{3, 0}, {4, 0}};
  solver.multiply(columns.col(0), columns.col(1));
  EXPECT_EQ(columns.col(1), Eigen::Vector2d(3, 8));
  EXPECT_THAT(refusal_of([&] { solver.multiply(columns.row(0), columns.col(1)); }), HasSubstr("contiguous"));
}

TEST(Solver, TakesOneBasedIndicesOfEitherWidth) {
  const std::array<std::int32_t, 3> offsets{1, 3, 4};
  const std::array<std::int64_t, 3> columns{1, 2, 2};
  const std::array<float, 3> values{1, 2, 3};
  std::array<float, 2> y{};
  Solver(csr_view(2, 2, offsets, columns, values, 1)).multiply(std::array<float, 2>{1, 10}, y);
  EXPECT_THAT(y, ElementsAre(21, 30));
}

TEST(Solver, OneVectorMayBeBothInputAndOutput) {
  Solver solver(CsrMatrix<double>{2, 2, {0, 1, 2}, {1, 0}, {1, 2}});
  std::vector<double> both{3, 4};
  solver.multiply(both, both);
  EXPECT_THAT(both, ElementsAre(4, 6));
  EXPECT_TRUE(solver.solve(both, both).has_answer());
  EXPECT_THAT(both, ElementsAre(DoubleNear(3, 1e-9), DoubleNear(4, 1e-9)));
}

TEST(Solver, BadOptionsAreRefusedAndLeaveXAlone) {
  Solver solver(one_two);
  std::vector<double> x{7, 7};
  const auto refusal = [&](const SolveOptions& options) {
    return refusal_of([&] { (void)solver.solve(std::vector{1.0, 1.0}, x, options); });
  };
  constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(refusal({.tolerance = not_a_number}), HasSubstr("tolerance"));
  EXPECT_THAT(refusal({.max_iterations = -1}), HasSubstr("iteration limit"));
  EXPECT_THAT(refusal({.iterations = -1}), HasSubstr("number of iterations"));
  EXPECT_THAT(refusal({.time_limit = -1}), HasSubstr("time limit"));
  EXPECT_THAT(refusal({.step = 0}), HasSubstr("step"));
  EXPECT_THAT(refusal({.momentum = 1}), HasSubstr("momentum"));
  EXPECT_THAT(x, ElementsAre(7, 7));
  EXPECT_THAT(refusal_of([] { Solver(one_two, {.threads = -1}); }), HasSubstr("threads"));
  EXPECT_THAT(refusal_of([] { Solver(one_two, {.backend = Backend::cpu, .device = 0}); }),
              HasSubstr("no CUDA device"));
}

TEST(Solver, AutomaticKeepsASmallMatrixOnTheCpuAndSaysWhy) {
  const Solver solver(one_two);
  EXPECT_EQ(solver.setup().backend, Backend::cpu);
  EXPECT_EQ(solver.setup().device, find_devices().cpu_name);
  EXPECT_THAT(solver.setup().plan, HasSubstr("too small to repay"));
}

TEST(Solver, ABackEndIsUsedIfAskedForOrElseRefused) {
  for (const Backend backend : {Backend::cuda, Backend::cusparse}) {
    if (find_devices().supports(backend)) {
      EXPECT_EQ(Solver(one_two, {.backend = backend}).setup().backend, backend);
    } else {
      EXPECT_THAT(refusal_of([&] { Solver(one_two, {.backend = backend}); }), HasSubstr("is not available"));
    }
  }
}

TEST(Solver, TheCpuRefusesDeviceOperands) {
  std::vector<double> x(2);
  EXPECT_THAT(refusal_of([&] { Solver(one_two).multiply(x, DeviceSpan(x.data(), 2)); }), HasSubstr("device"));
}

TEST(Solver, ACallFromItsOwnCallbackIsRefusedAndItRecovers) {
  Solver solver(one_two);
  const std::vector<double> b{1, 2};
  std::vector<double> x(2);
  const auto reenter = [&](const Progress&) { solver.multiply(b, x); };
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(b, x, {.on_progress = reenter}); }),
              HasSubstr("middle of a solve"));
  EXPECT_EQ(solver.solve(b, x).status, Status::converged);
}

TEST(Solver, ProgressShowsNoOtherRightHandSidesNorms) {
  // With one large entry, no dominance shows that it is nonsingular, and so it is probed.
  Sparse a = dominant_band(40, false, false, 1);
  a.coeffRef(0, 39) = 100.0 * a.coeff(0, 0);
  Solver solver(a);
  Vector x(40);
  std::vector<Progress> seen;
  const auto watch = [&](const Progress& progress) { seen.push_back(progress); };
  const Vector b = 1e-100 * random_vector(40, true, 2);
  ASSERT_EQ(solver.solve(b, x, {.on_progress = watch}).method, Method::bicgstab);
  EXPECT_GT(seen.front().iteration, 0);
  EXPECT_EQ(std::ranges::min(seen, {}, &Progress::iteration).iteration, 0);
  for (const Progress& progress : seen) {
    EXPECT_TRUE(progress.iteration == 0 ? std::isnan(progress.residual_norm)
                                        : progress.residual_norm < 1e-90);
  }
}

TEST(Solver, AnInfiniteBoundIsNoBound) {
  constexpr double open = std::numeric_limits<double>::infinity();
  Solver solver(one_two);
  const std::vector<double> b{-1, 2};
  std::vector<double> x(2);
  EXPECT_EQ(solver.solve(b, x, {.lower = -open, .upper = open}).method, Method::cg);
  EXPECT_THAT(x, ::testing::Pointwise(DoubleNear(1e-9), {-1, 1}));
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(b, x, {.lower = open}); }), HasSubstr("no number lies"));
}

TEST(Solver, ThePlanFollowsANewPattern) {
  const Eigen::MatrixXd diagonal = Eigen::MatrixXd::Identity(500, 500);
  const Eigen::MatrixXd crossed = diagonal.rowwise().reverse();
  Solver solver(diagonal);
  ASSERT_NE(solver.setup().plan, Solver(crossed).setup().plan);
  solver.replace_values(crossed);
  EXPECT_EQ(solver.setup().plan, Solver(crossed).setup().plan);
}

TEST(Solver, CombinationsThatMakeNoSenseAreRefusedWithOneThatDoes) {
  Solver solver(CsrMatrix<double>{2, 2, {0, 2, 3}, {0, 1, 1}, {1, 2, 3}});
  std::vector<double> x{7, 7};
  const auto refusal = [&](const SolveOptions& options) {
    return refusal_of([&] { (void)solver.solve(std::vector{1.0, 1.0}, x, options); });
  };
  const std::vector<std::int64_t> one_cone{2};
  EXPECT_THAT(refusal({.method = Method::lsqr, .step = 1}), HasSubstr("use landweber"));
  EXPECT_THAT(refusal({.method = Method::lsmr, .lower = 0.0}), HasSubstr("use landweber"));
  EXPECT_THAT(refusal({.method = Method::bicgstab, .damp = 1}), HasSubstr("use lsmr"));
  EXPECT_THAT(refusal({.method = Method::cg}), HasSubstr("use gmres, bicgstab or lsmr"));
  EXPECT_THAT(refusal({.l1 = 1, .cones = one_cone}), HasSubstr("cones go with neither"));
  EXPECT_THAT(refusal({.iterations = 5, .noise = 1}), HasSubstr("iteration limit instead"));
  EXPECT_THAT(refusal({.lower = 2.0, .upper = 1.0}), HasSubstr("no number lies within"));
  const std::vector<double> signs{1, -1};
  const std::vector<float> narrow{1, 1};
  EXPECT_THAT(refusal({.weights = signs}), HasSubstr("weights[1] is -1"));
  EXPECT_THAT(refusal({.weights = narrow}), HasSubstr("needs float64"));
  EXPECT_THAT(refusal({.weights = std::span(signs).first(1)}), HasSubstr("has 1 elements"));
  EXPECT_THAT(refusal({.lower = 0.0, .upper = signs}), HasSubstr("x[1]"));
  EXPECT_THAT(refusal({.cones = std::array<std::int64_t, 1>{3}}), HasSubstr("add up to 3"));
  EXPECT_THAT(x, ElementsAre(7, 7));
}

TEST(Solver, ColumnsMustFitAndLeaveEachOtherAlone) {
  Solver solver(one_two);
  std::vector<double> all{1, 2, 3, 4, 5, 6};
  std::vector<double> x(6, 7);
  const auto refusal = [&](const auto& b, const auto& to) {
    return refusal_of([&] { (void)solver.solve_many(b, to); });
  };
  EXPECT_THAT(refusal(columns(all, 3), columns(x, 2, 3)), HasSubstr("b has 3 columns"));
  EXPECT_THAT(refusal(columns(all, 2), columns(x, 2, 3)), HasSubstr("not 2 columns of 2"));
  EXPECT_THAT(refusal(columns(all, 3), columns(x, 3, 1)), HasSubstr("stride"));
  EXPECT_THAT(refusal(columns(all, 2, 2), columns(std::span(all).subspan(2), 2)), HasSubstr("overlaps"));
  EXPECT_EQ(solver.solve_many(columns(all, 3), columns(all, 3)).size(), 3);
  EXPECT_THAT(all, ::testing::Pointwise(DoubleNear(1e-9), {1, 1, 3, 2, 5, 3}));

  std::vector<double> late_nan(80, 1);
  late_nan.back() = std::numeric_limits<double>::quiet_NaN();
  x.assign(80, 7);
  EXPECT_THAT(refusal(columns(late_nan, 40), columns(x, 40)), HasSubstr("column 40 of b"));
  EXPECT_THAT(x, ::testing::Each(7));
}

}  // namespace
}  // namespace warpsolve::testing
