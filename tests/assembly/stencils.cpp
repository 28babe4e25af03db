// gradient, laplacian and stack_rows, and what they are for.
#include <unistd.h>

#include <cmath>
#include <warpsolve/solver.hpp>

#include "tests/assembly/oracles.hpp"
#include "tests/assembly/place.hpp"

namespace warpsolve::testing {
namespace {

template <class T>
CsrMatrix<T> converted(const CsrMatrix<double>& matrix) {
  return {
      matrix.rows, matrix.cols, matrix.offsets, matrix.columns, {matrix.values.begin(), matrix.values.end()}};
}

template <class T>
class TypedStencils : public AssemblyTest {
 protected:
  void expect_kronecker_products(auto... sizes) {
    const Grid grid(sizes...);
    const std::vector<std::int64_t> extents{sizes...};
    // Powers of two, so that no order of summing rounds.
    std::vector<double> spacing{0.5, 4, 1, 0.125, 2, 8, 0.25, 16};
    spacing.resize(extents.size());
    for (const StencilOptions& options : {StencilOptions{},
                                          {Boundary::dirichlet},
                                          {Boundary::neumann, spacing},
                                          {Boundary::dirichlet, spacing}}) {
      SCOPED_TRACE(::testing::PrintToString(extents));
      EXPECT_TRUE(same_matrix(assembler.gradient<T>(grid, options),
                              converted<T>(oracle::gradient(extents, options))));
      EXPECT_TRUE(same_matrix(assembler.laplacian<T>(grid, options),
                              converted<T>(oracle::laplacian(extents, options))));
    }
  }
};
TYPED_TEST_SUITE(TypedStencils, Scalars);

TYPED_TEST(TypedStencils, MatchKroneckerProducts) {
  this->expect_kronecker_products(2);
  this->expect_kronecker_products(3001);
  this->expect_kronecker_products(37, 61);
  this->expect_kronecker_products(5, 1, 7);
  this->expect_kronecker_products(1, 4, 1);
  this->expect_kronecker_products(3, 4, 5, 6);
  this->expect_kronecker_products(2, 3, 2, 1, 2, 3, 2, 2);
}

TYPED_TEST(TypedStencils, StackedRowsKeepTheirOrder) {
  constexpr int cols = 70;
  std::vector<HeldCsr<TypeParam>> held;
  std::vector<ScaledRows<TypeParam>> blocks;
  CsrMatrix<TypeParam> expected{0, cols};
  for (const auto& [rows, scale] : {std::pair{0, 2.0F}, {150, 1.0F}, {1, -0.3F}, {0, 1.0F}, {77, 1e5F}}) {
    const auto block =
        oracle::from_dense(rows, cols, this->template random_values<TypeParam>(rows * cols), 0.5);
    blocks.emplace_back(held.emplace_back(block).view(), scale);
    for (int i = 0; i < rows; ++i, ++expected.rows) {
      for (std::int64_t k = block.offsets[i]; k < block.offsets[i + 1]; ++k) {
        expected.columns.push_back(block.columns[k]);
        expected.values.push_back(block.values[k] * static_cast<decltype(std::abs(TypeParam{}))>(scale));
      }
      expected.offsets.push_back(expected.nnz());
    }
  }
  EXPECT_TRUE(same_matrix(this->assembler.stack_rows(blocks), expected));
}

using Stencils = AssemblyTest;

TEST_F(Stencils, TheSmallestGrids) {
  using Matrix = CsrMatrix<double>;
  EXPECT_TRUE(same_matrix(assembler.gradient<double>(Grid(3, 0), {Boundary::dirichlet}), Matrix{}));
  EXPECT_TRUE(same_matrix(assembler.laplacian<double>(Grid(0, 3)), Matrix{}));
  EXPECT_TRUE(same_matrix(assembler.gradient<double>(Grid(1)), Matrix{0, 1}));
  EXPECT_TRUE(same_matrix(assembler.laplacian<double>(Grid(1)), Matrix{1, 1, {0, 1}, {0}, {0}}));
  EXPECT_TRUE(same_matrix(assembler.laplacian<double>(Grid(1, 1), {Boundary::dirichlet}),
                          Matrix{1, 1, {0, 1}, {0}, {-4}}));
}

TEST_F(Stencils, LimitsAreRefusedAtOnce) {
  EXPECT_FAILS(assembler.laplacian<float>(Grid(50000, 50000)), "2500000000 points");
  EXPECT_FAILS(assembler.gradient<float>(Grid(1000, 1000, 1000)), "2997000000 rows");
  EXPECT_FAILS(assembler.gradient<float>(Grid(3, 3), {.spacing = {1}}),
               "1 spacings, but the grid has 2 axes");
  for (const double spacing : {0.0, -1.0, 1e-20, 1e20, std::nan("")}) {
    EXPECT_FAILS(assembler.laplacian<float>(Grid(3, 3), {.spacing = {1, spacing}}), "spacing[1] is");
  }
}

TEST_F(Stencils, OneTooLargeForTheMemoryIsRefused) {
  if (place == Memory::host && sysconf(_SC_PHYS_PAGES) * getpagesize() > 600'000'000'000) {
    GTEST_SKIP() << "this host could hold the largest stencil";
  }
  EXPECT_FAILS(assembler.laplacian<std::complex<double>>(Grid(14, 14, 14, 14, 15, 15, 15, 16)),
               "need at least", ErrorKind::memory);
}

TEST_F(Stencils, BadBlocksAreNamed) {
  const auto d = assembler.gradient<float>(Grid(3), {.spacing = {1e-30}});
  const auto under = [&](const CsrMatrix<float>& matrix) {
    return assembler.stack_rows<float>({d, HeldCsr(matrix).view()});
  };
  EXPECT_FAILS(assembler.stack_rows<float>({}), "no blocks");
  EXPECT_FAILS(assembler.stack_rows<float>({d, {d, 1e30}}),
               "block 1: values[0] times 1e+30 overflows float32");
  EXPECT_FAILS(assembler.stack_rows<float>({{d, NAN}}), "block 0 has scale nan");
  EXPECT_FAILS(under({0, 4}), "block 1 has 4 columns, but block 0 has 3");
  EXPECT_FAILS(under({1, 3, {0, 1}, {-1}, {1}}), "block 1: columns[0] is 0");
  EXPECT_FAILS(under({1, 3, {0, 1}, {0}, {INFINITY}}), "block 1: values[0] is not finite");
  EXPECT_FAILS(under({2, 3}), "block 1: a matrix of 2 rows needs 3 offsets");
}

using Pipeline = AssemblyTest;

TEST_F(Pipeline, ADenseArrayReachesARegularisedSolution) {
  constexpr int rows = 50;
  constexpr double lambda = 0.7;
  const Grid grid(8, 9);
  const std::vector<double> dense = random_values<double>(rows * grid.size());
  const std::vector<double> b = random_values<double>(rows);
  const auto a = assembler.from_dense(rows, grid.size(), Held(dense).span(), 0.6);
  const auto d = assembler.gradient<double>(grid);
  Solver solver(assembler.stack_rows<double>({a, {d, lambda}}));

  std::vector<double> padded = b;
  padded.resize(solver.rows());
  const Held x(std::vector<double>(grid.size()));
  ASSERT_EQ(solver.solve(Held(padded).span(), x.span()).status, Status::converged);
  const std::vector<double> found = x.read();
  const std::vector<double> expected = oracle::regularised_solution(
      oracle::from_dense(rows, grid.size(), dense, 0.6), b, oracle::gradient({8, 9}, {}), lambda);
  for (int j = 0; j < grid.size(); ++j) EXPECT_NEAR(found[j], expected[j], 1e-7) << j;
}

}  // namespace
}  // namespace warpsolve::testing
