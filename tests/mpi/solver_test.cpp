#include <gmock/gmock.h>

#include <cmath>
#include <stdexcept>
#include <warpsolve/devices.hpp>
#include <warpsolve/eigen.hpp>

#include "tests/mpi/world.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::int64_t forever = std::int64_t{1} << 50;

/// Uneven runs of rows. From three ranks up, the first has none.
Eigen::Index bound(int rank, Eigen::Index rows) {
  const int skipped = world.size > 2 ? 1 : 0;
  const int part = std::max(0, rank - skipped);
  return rows * part * part / ((world.size - skipped) * (world.size - skipped));
}

template <class T>
struct Split {
  using Real = decltype(std::real(T{}));
  using Column = Eigen::VectorX<T>;
  static constexpr bool complex = ComplexScalar<T>;
  static constexpr double accuracy = sizeof(Real) == sizeof(float) ? 2e-3 : 1e-7;

  static auto narrowed(const auto& wide) {
    if constexpr (complex) {
      return wide.template cast<T>();
    } else {
      return wide.real().template cast<T>();
    }
  }

  explicit Split(const Sparse& whole, SolverOptions options = {.backend = world.backend})
      : first(bound(world.rank, whole.rows())),
        count(bound(world.rank + 1, whole.rows()) - first),
        solver(mpi::make_solver(
            MPI_COMM_WORLD,
            Eigen::SparseMatrix<T, Eigen::RowMajor>(narrowed(Sparse(whole.middleRows(first, count)))),
            options)) {}

  [[nodiscard]] Column own(const Vector& b) const { return narrowed(Vector(b.segment(first, count))); }

  Solution solve(const Vector& b, const SolveOptions& options = {}) {
    Column x = Column::Ones(solver.cols());
    Summary summary = solver.solve(own(b), x, options);
    Column first_ranks = x;
    MPI_Bcast(first_ranks.data(), static_cast<int>(x.size() * sizeof(T)), MPI_BYTE, 0, MPI_COMM_WORLD);
    EXPECT_EQ(x, first_ranks);
    return {std::move(summary), x.template cast<Number>()};
  }

  Eigen::Index first;
  Eigen::Index count;
  Solver<T> solver;
};

Sparse tall(bool complex) {
  return random_rows(90, 30, [](int row) { return 2 + row % 9; }, complex, 1);
}

template <class T>
struct OverRanks : ::testing::Test {};
using Scalars = ::testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(OverRanks, Scalars);

TYPED_TEST(OverRanks, EveryMethodFindsTheDenseSolutionWithAndWithoutTerms) {
  using S = Split<TypeParam>;
  // The ranks' largest entries and weights differ by orders, so each alone would choose another scale.
  const Eigen::VectorXd rising =
      Eigen::VectorXd::LinSpaced(90, 0, 4).unaryExpr([](double e) { return std::exp2(std::floor(e)); });
  const Sparse a = scaled(rising, tall(S::complex), Eigen::VectorXd::Ones(30));
  const Vector b = random_vector(90, S::complex, 2);
  const Eigen::VectorXd weights = rising.cwiseAbs2().cwiseInverse();
  S split(a);
  const Eigen::VectorX<typename S::Real> own =
      weights.segment(split.first, split.count).template cast<typename S::Real>();
  EXPECT_EQ(split.solver.rows(), 90);
  EXPECT_EQ(split.solver.local_rows(), split.count);
  EXPECT_EQ(split.solver.setup().nnz, a.nonZeros());
  EXPECT_NEAR(split.solver.matrix_norm() / spectral_norm(a, 300), 1, 0.01);
  for_each_method(least_squares_methods, [&](Method method) {
    const auto [summary, x] = split.solve(b, {.method = method});
    EXPECT_EQ(summary.status, Status::converged);
    EXPECT_THAT(summary.warnings, ::testing::IsEmpty());
    EXPECT_LE(relative_error(x, least_squares(a, b)), S::accuracy);
    EXPECT_NEAR(summary.residual_norm / (b - a * x).norm(), 1, S::accuracy);
    EXPECT_NEAR(summary.rhs_norm / b.norm(), 1, 1e-12);
    const SolveOptions terms{.method = method,
                             .damp = 0.5,
                             .weights = own,
                             .precondition = Preconditioner::diagonal,
                             .start_from_x = true};
    EXPECT_LE(relative_error(split.solve(b, terms).x, least_squares(a, b, 0.5, weights)), S::accuracy);
  });
}

TYPED_TEST(OverRanks, TheClassicLoopAndTheProductsAreEigens) {
  using S = Split<TypeParam>;
  const Sparse a = tall(S::complex);
  const Vector b = random_vector(90, S::complex, 2);
  S split(a);
  const auto [summary, x] = split.solve(b, {.iterations = 40, .step = 0.02, .momentum = 0.5});
  EXPECT_EQ(summary.iterations, 40);
  EXPECT_LE(relative_error(x, landweber(a, b, 0.02, 0.5, 40)), S::accuracy / 100);
  typename S::Column g(30);
  split.solver.multiply_adjoint(split.own(b), g);
  EXPECT_LE(relative_error(g.template cast<Number>(), a.adjoint() * b), S::accuracy / 100);
  EXPECT_EQ(split.solve(b, {.step = 10}).summary.status, Status::diverged);
}

TEST(OverRanks, ConstraintsGiveOneProcesssAnswer) {
  const Sparse a = tall(false);
  const Vector b = random_vector(90, false, 2);
  Split<double> split(a);
  Solver whole(Eigen::SparseMatrix<double, Eigen::RowMajor>(a.real()), {.backend = Backend::cpu});
  const std::vector<std::int64_t> cones{3, 1, 26};
  const Eigen::VectorXd factors = Eigen::VectorXd::LinSpaced(30, 0, 2);
  for (const SolveOptions& options : {SolveOptions{.weights = sirt, .lower = 0.0, .upper = 0.2},
                                      {.l1 = 0.3},
                                      {.weights = row_norms, .l1 = 0.1, .l1_factors = factors},
                                      {.iterations = 20, .shape = {5, 6}, .tv = 0.2},
                                      {.cones = cones},
                                      {.noise = 0.9 * b.norm()}}) {
    Eigen::VectorXd expected(30);
    const Summary alone = whole.solve(Eigen::VectorXd(b.real()), expected, options);
    const auto [summary, x] = split.solve(b, options);
    EXPECT_EQ(summary.status, alone.status);
    EXPECT_LE(relative_error(x, expected.cast<Number>()), 1e-7);
  }
}

TEST(OverRanks, NewWeightsOnOneRankCountForAll) {
  const Sparse a = tall(false);
  const Vector b = random_vector(90, false, 2);
  Split<double> split(a);
  Eigen::VectorXd weights = Eigen::VectorXd::Ones(90);
  const std::span<const double> own(weights.data() + split.first, split.count);
  for (const double last : {1.0, 400.0}) {
    weights[89] = last;
    EXPECT_LE(relative_error(split.solve(b, {.weights = own}).x, least_squares(a, b, 0, weights)), 1e-7);
  }
}

TEST(OverRanks, ASquareSystemTakesLsmrAndRefusesTheSquareMethods) {
  const Sparse a = dominant_band(40, true, false, 1);
  const Vector b = random_vector(40, false, 2);
  Split<double> split(a);
  EXPECT_EQ(split.solve(b).summary.method, Method::lsmr);
  for (const Method method : {Method::cg, Method::bicgstab, Method::gmres, Method::minres})
    EXPECT_THAT(refusal_of([&] { split.solve(b, {.method = method}); }), HasSubstr("does not run over MPI"));
  EXPECT_THAT(refusal_of([&] { split.solve(b, {.precondition = Preconditioner::amg}); }),
              HasSubstr("the amg preconditioner does not run over MPI"));
  EXPECT_THAT(refusal_of([&] { split.solve(b, {.precondition = Preconditioner::block}); }),
              HasSubstr("does not run over MPI"));
}

TEST(OverRanks, RefusesTheLibrarysOwnImagingOptionsByName) {
  const Vector b = random_vector(90, false, 2);
  Split<double> split(tall(false));
  const std::vector<double> factors(30, 1);
  const auto expect_refusal = [&](const SolveOptions& options, const std::string& name) {
    EXPECT_THAT(refusal_of([&] { split.solve(b, options); }), HasSubstr(name + " does not run over MPI"));
  };
  expect_refusal({.damp = 1, .damp_factors = factors}, "each element");
  expect_refusal({.prox = host_prox<double>([](std::span<double>, double) {})}, "prox");
  expect_refusal({.on_progress = [](const Progress&) {}, .iterate_every = 1}, "iterate");
}

TEST(OverRanks, OneRanksTokenOrClockStopsAll) {
  const Vector b = random_vector(90, false, 2);
  Split<double> split(tall(false));
  std::stop_source stop;
  const auto cancel_on_one = [&](const Progress&) { world.is_last() && stop.request_stop(); };
  EXPECT_EQ(split.solve(b, {.iterations = forever, .on_progress = cancel_on_one, .cancel = stop.get_token()})
                .summary.status,
            Status::cancelled);
  EXPECT_EQ(split.solve(b, {.iterations = forever, .time_limit = 0.05}).summary.status, Status::time_limit);
}

TEST(OverRanks, WhatFailsOnOneRankThrowsOnAllAndLeavesTheSolverWhole) {
  const Sparse a = tall(false);
  const Vector b = random_vector(90, false, 2);
  Split<double> split(a);
  const std::string where = world.size > 1 ? "rank " + std::to_string(world.size - 1) + ": " : "";
  Eigen::VectorXd x = Eigen::VectorXd::Constant(30, 7);
  const auto refusal = [&](const Eigen::VectorXd& rhs, const SolveOptions& options = {}) {
    return refusal_of([&] { (void)split.solver.solve(rhs, x, options); });
  };
  const auto ones = [&](int extra, double last) {
    Eigen::VectorXd v = Eigen::VectorXd::Ones(split.count + (world.is_last() ? extra : 0));
    if (world.is_last()) v.tail(1).setConstant(last);
    return v;
  };
  const Eigen::VectorXd weights = ones(0, -1);
  EXPECT_THAT(refusal(ones(1, 1)), HasSubstr(where + "b has"));
  EXPECT_THAT(refusal(ones(0, std::nan(""))), HasSubstr("b holds a NaN"));
  EXPECT_THAT(refusal(ones(0, 1), {.weights = weights}), HasSubstr(where + "weights["));
  EXPECT_THAT(refusal(ones(0, 1), {.damp = world.is_last() ? -1.0 : 0.0}), HasSubstr(where + "the damping"));
  if (world.size > 1) {
    EXPECT_THAT(refusal(ones(0, 1), {.damp = world.is_last() ? 1.0 : 0.0}), HasSubstr("the ranks differ"));
    x[3] = world.rank;
    EXPECT_THAT(refusal(ones(0, 1), {.start_from_x = true}), HasSubstr("the ranks differ"));
  }
  // Its rows are contiguous only where there is one.
  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows(split.count, 2);
  Eigen::MatrixXd both(30, 2);
  EXPECT_THAT(refusal_of([&] { (void)split.solver.solve_many(by_rows, both); }), HasSubstr("contiguous"));
  EXPECT_EQ(x[0], 7);

  const auto throw_on_one = [](const auto& exception) {
    return SolveOptions{.on_progress = [=](const Progress&) {
      if (world.is_last()) throw exception;
    }};
  };
  EXPECT_THAT([&] { split.solve(b, throw_on_one(std::bad_alloc())); },
              ::testing::Throws<Error>(::testing::Property(&Error::kind, ErrorKind::memory)));
  EXPECT_THAT(
      [&] { split.solve(b, throw_on_one(std::range_error("mine"))); },
      ::testing::ThrowsMessage<std::runtime_error>(HasSubstr(world.is_last() ? "mine" : where + "mine")));
  EXPECT_LE(relative_error(split.solve(b).x, least_squares(a, b)), 1e-7);
}

TEST(OverRanks, RefusedWeightsLeaveTheRanksInStep) {
  const Vector b = random_vector(90, false, 2);
  Split<double> split(tall(false));
  Eigen::VectorXd bad = Eigen::VectorXd::Ones(split.count);
  if (world.is_last()) bad.setConstant(-1);
  for (const SolveOptions& options :
       {SolveOptions{.weights = sirt}, {.precondition = Preconditioner::diagonal}}) {
    const Vector before = split.solve(b, options).x;
    EXPECT_THAT(refusal_of([&] { split.solve(b, {.weights = bad}); }), HasSubstr("weights["));
    EXPECT_LE(relative_error(split.solve(b, options).x, before), 1e-7);
  }
}

TEST(OverRanks, BadRowsOnOneRankAreRefusedOnAll) {
  const auto refusal = [](const CsrMatrix<double>& odd, SolverOptions options = {.backend = world.backend}) {
    const CsrMatrix<double> usual{1, 2, {0, 1}, {0}, {1}};
    return refusal_of(
        [&] { (void)mpi::make_solver(MPI_COMM_WORLD, world.is_last() ? odd : usual, options); });
  };
  EXPECT_THAT(refusal({1, 2, {0, 1}, {2}, {1}}), HasSubstr("column"));
  if (world.size > 1) {
    EXPECT_THAT(refusal({1, 3, {0, 1}, {0}, {1}}), HasSubstr("different numbers of columns"));
  }
}

TEST(OverRanks, TheRouteSuitsTheDevicesAndOneRankShortOfMemoryStopsAll) {
  if (world.backend == Backend::cpu) GTEST_SKIP() << "for GPUs";
  const bool own_gpus = std::cmp_less_equal(world.size, find_devices().gpus.size());
  EXPECT_THAT(Split<float>(tall(false)).solver.setup().plan, HasSubstr(own_gpus ? "NCCL" : "share a GPU"));
  SolverOptions options{.backend = world.backend};
  if (world.is_last()) options.device_memory_limit = 100;
  EXPECT_THAT([&] { Split<float>(tall(false), options); },
              ::testing::Throws<Error>(::testing::Property(&Error::kind, ErrorKind::memory)));
}

}  // namespace
}  // namespace warpsolve::testing
