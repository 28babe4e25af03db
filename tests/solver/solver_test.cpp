// The Solver's own duties, whatever its back end: operands, options, choosing a device and misuse.
#include <gmock/gmock.h>

#include <Eigen/Dense>
#include <limits>
#include <warpsolve/devices.hpp>
#include <warpsolve/eigen.hpp>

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
  EXPECT_LE(error_of(Sparse(a.adjoint()).adjoint()), 1e-15);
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

TEST(Solver, TheAutomaticStepRecoversFromALowEstimate) {
  const Sparse a = random_rows(60, 40, [](int /*row*/) { return 8; }, true, 3);
  const Vector right = random_vector(40, true, 4);
  const Vector b = a * right;
  // The operator grows once its norm has been estimated.
  double gain = 0.4;
  const auto product_with = [&](const Sparse& matrix) {
    return [&gain, matrix](std::span<const Number> in, std::span<Number> out) {
      Vector::Map(out.data(), matrix.rows()) = gain * (matrix * Vector::Map(in.data(), matrix.cols()));
    };
  };
  Solver solver(HostOperator<Number>{60, 40, product_with(a), product_with(a.adjoint())});
  Vector x(40);
  EXPECT_FALSE(solver.solve(b, x, {.method = Method::landweber}).step_was_reduced);
  gain = 1;
  const Summary summary = solver.solve(b, x, {.method = Method::landweber});
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_TRUE(summary.step_was_reduced);
  EXPECT_LE(relative_error(x, right), 1e-8);
}

}  // namespace
}  // namespace warpsolve::testing
