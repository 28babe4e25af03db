// What a Matrix reads from its entries, and how it takes new ones.
#include "kernels/cpu/matrix.hpp"

#include <gmock/gmock.h>

#include "tests/cpu/open_matrix.hpp"
#include "tests/cpu/problem.hpp"
#include "tests/support/refusal.hpp"

namespace warpsolve::detail::cpu {
namespace {

using ::testing::DoubleEq;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using testing::refusal_of;

template <class T>
class CpuMatrix : public ::testing::Test {};
using Scalars = ::testing::Types<float, double, Complex<float>, Complex<double>>;
TYPED_TEST_SUITE(CpuMatrix, Scalars);

template <class T>
Wides product_of(OpenMatrix<T>& matrix, const Wides& x) {
  std::vector<T> y = not_numbers<T>(matrix->facts().rows);
  matrix.multiply(Direction::forward, narrowed<T>(x).data(), y.data());
  return widened(y);
}

TYPED_TEST(CpuMatrix, SumsItsRowsAndColumnsAndFindsItsDiagonal) {
  using T = TypeParam;
  constexpr double scale = 0.25;
  for (const TestPattern& pattern : {with_density(61, 43, 0.3), with_density(18, 75, 0.6),
                                     with_density(0, 2, 1), on_diagonals(1100, 900, {-7, 0, 1, 300})}) {
    const Problem p = make_problem(pattern, is_complex<T>);
    const auto w = row_weights<RealOf<T>>(pattern.rows());
    std::vector<double> sums(pattern.rows());
    std::vector<double> squares(pattern.cols);
    std::vector<double> weighted_squares(pattern.cols);
    Wides diagonal(pattern.rows());
    for (std::int64_t i = 0; i < pattern.rows(); ++i) {
      for (std::int64_t k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
        const std::int32_t j = pattern.columns[k];
        sums[i] += scale * std::abs(p.values[k]);
        squares[j] += scale * scale * std::norm(p.values[k]);
        weighted_squares[j] += w[i] * scale * scale * std::norm(p.values[k]);
        if (i == j) diagonal[i] = p.values[k];
      }
    }
    for (const std::string& layout : layout_names()) {
      SCOPED_TRACE(layout);
      OpenMatrix<T> matrix(arrays_of(pattern, narrowed<T>(p.values)), {3, layout});
      EXPECT_THAT(matrix.row_sums(scale), Pointwise(DoubleNear(1e-13), sums));
      EXPECT_EQ(matrix.column_squares(nullptr, scale), squares);
      EXPECT_EQ(matrix.column_squares(w.data(), scale), weighted_squares);
      EXPECT_EQ(widened(matrix.diagonal()), diagonal);
    }
  }
}

TYPED_TEST(CpuMatrix, GivesBackItsExactPatternWithItsZeros) {
  using T = TypeParam;
  for (const TestPattern& pattern :
       {with_density(61, 43, 0.3), with_density(0, 2, 1), on_diagonals(1100, 900, {-7, 0, 1, 300})}) {
    Problem p = make_problem(pattern, is_complex<T>);
    for (std::size_t k = 0; k < p.values.size(); k += 5) p.values[k] = 0;
    for (const std::string& layout : layout_names()) {
      OpenMatrix<T> matrix(arrays_of(pattern, narrowed<T>(p.values)), {3, layout});
      const CsrBlock<T> whole = matrix->entries().at(0);
      const CsrPointers<T>& csr = *whole.csr;
      EXPECT_TRUE(std::ranges::equal(std::span(csr.offsets, csr.rows + 1), pattern.offsets)) << layout;
      EXPECT_TRUE(std::ranges::equal(std::span(csr.columns, csr.nnz), pattern.columns)) << layout;
      EXPECT_EQ(widened(csr.values, csr.nnz), p.values) << layout;
    }
  }
}

TYPED_TEST(CpuMatrix, TakesNewValues) {
  using T = TypeParam;
  const TestPattern pattern = with_density(50, 40, 0.3);
  const Problem before = make_problem(pattern, is_complex<T>);
  Problem after = before;
  after.values = random_vector(pattern.columns.size(), 9, is_complex<T>);
  after.values[7] = -11;
  after.values[8] = 0;
  for (const std::string& layout : layout_names()) {
    OpenMatrix<T> matrix(arrays_of(pattern, narrowed<T>(before.values)), {2, layout});
    const std::string plan = matrix->facts().plan;
    matrix->replace_values(arrays_of(pattern, narrowed<T>(after.values)));
    EXPECT_EQ(product_of(matrix, after.x), multiply(after, after.x, false)) << layout;
    EXPECT_EQ(matrix->facts().largest_entry, 11);
    EXPECT_EQ(matrix->facts().plan, plan);
  }
}

TEST(CpuMatrixEntries, AreScaledBeforeTheyAreSquared) {
  const TestPattern pattern = on_diagonals(2, 2, {0});
  const std::vector<Complex<double>> values{{0x3p1000, 0x4p1000}, {0x3p200, -0x4p200}};
  OpenMatrix<Complex<double>> matrix(arrays_of(pattern, values), {1});
  EXPECT_THAT(matrix.row_sums(0x1p-1000), ElementsAre(DoubleEq(5), DoubleEq(0x5p-800)));
  EXPECT_EQ(matrix.column_squares(nullptr, 0x1p-1000)[0], 25);
}

TEST(CpuMatrixEntries, AreSummedInDouble) {
  const std::vector<float> values{1, 0x1p-20F, 0x1p-40F, 1};
  OpenMatrix<float> matrix(arrays_of(with_density(2, 2, 1), values), {1});
  EXPECT_THAT(matrix.row_sums(1), ElementsAre(1 + 0x1p-20, 1 + 0x1p-40));
  EXPECT_EQ(matrix.column_squares(nullptr, 1)[1], 1 + 0x1p-40);
}

TEST(CpuMatrixEntries, StayWhenNewOnesAreRefused) {
  const TestPattern pattern{2, {0, 2, 3}, {0, 1, 1}};
  const TestPattern repeated{2, {0, 2, 3}, {0, 0, 1}};
  OpenMatrix<double> matrix(arrays_of(pattern, std::vector<double>{1, 2, 3}), {1});
  EXPECT_THAT(refusal_of([&] { matrix->replace_values(arrays_of(repeated, std::vector<double>{7, 8, 9})); }),
              HasSubstr("has 3 entries and the new one 2"));
  EXPECT_THAT(refusal_of([&] { matrix->replace_values(arrays_of(pattern, not_numbers<double>(3))); }),
              HasSubstr("finite"));
  EXPECT_EQ(product_of(matrix, {1, 10}), (Wides{21, 30}));
  EXPECT_EQ(matrix->facts().largest_entry, 3);
}

TEST(CpuMatrixEntries, AreRefusedWithoutAStoredMatrix) {
  const auto identity = [](std::span<const double> in, std::span<double> out) { out[0] = in[0]; };
  OpenMatrix<double> matrix(callbacks_of(HostOperator<double>{1, 1, identity, identity}), {1});
  EXPECT_THAT(refusal_of([&] { matrix.row_sums(1); }), HasSubstr("matrix-free"));
  EXPECT_THAT(refusal_of([&] { matrix.column_squares(nullptr, 1); }), HasSubstr("matrix-free"));
  EXPECT_THAT(refusal_of([&] { matrix.diagonal(); }), HasSubstr("matrix-free"));
  EXPECT_EQ(product_of(matrix, {3}), Wides{3});
}

}  // namespace
}  // namespace warpsolve::detail::cpu
