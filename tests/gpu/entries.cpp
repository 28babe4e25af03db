// Reading a layout's entries back, and giving it new ones.
#include <gmock/gmock.h>

#include "tests/gpu/sweep_system.hpp"
#include "tests/support/refusal.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::HasSubstr;

template <class T>
class Entries : public ::testing::Test {};
TYPED_TEST_SUITE(Entries, AllScalars);

void expect_each_close(const std::vector<double>& found, const std::vector<double>& right) {
  ASSERT_EQ(found.size(), right.size());
  std::size_t wrong = 0;
  for (std::size_t k = 0; k < right.size(); ++k)
    wrong += std::abs(found[k] - right[k]) <= 1e-12 * right[k] ? 0 : 1;
  EXPECT_EQ(wrong, 0) << "of " << right.size();
}

TYPED_TEST(Entries, SumsAndDiagonalMatchPlainLoops) {
  using T = TypeParam;
  using Real = detail::RealOf<T>;
  for_each_layout<T>([](OpenMatrix<T>& matrix, const CsrMatrix<T>& a, const Pattern&) {
    constexpr double scale = 0x1p90;  // Its square overflows in float.
    std::vector<Real> weights = random_vector<Real>(a.rows, 3);
    for (Real& weight : weights) weight += 1;
    std::vector<double> rows(a.rows);
    std::vector<double> columns(a.cols);
    std::vector<double> weighted(a.cols);
    std::vector<Exact> diagonal(a.rows);
    for_each_entry(a, [&](std::int64_t i, int j, Exact value) {
      rows[i] += std::abs(scale * value);
      columns[j] += std::norm(value);
      weighted[j] += weights[i] * std::norm(scale * value);
      if (i == j) diagonal[i] = value;
    });
    expect_each_close(matrix.row_sums(scale), rows);
    expect_each_close(matrix.column_squares(DeviceArray(weights).data(), scale), weighted);
    const std::vector<double> unweighted = matrix.column_squares(nullptr, 1);
    expect_each_close(unweighted, columns);
    EXPECT_TRUE(matrix.column_squares(nullptr, 1) == unweighted);
    std::vector<Exact> found;
    for (const auto value : matrix.diagonal()) found.emplace_back(value);
    EXPECT_TRUE(found == diagonal);
  });
}

TYPED_TEST(Entries, ComeBackExactlyWithTheirZeros) {
  using T = TypeParam;
  for_each_layout<T>([](OpenMatrix<T>& matrix, const CsrMatrix<T>& a, const Pattern&) {
    const CsrMatrix<T> found = matrix.entries();
    EXPECT_TRUE(found.offsets == a.offsets && found.columns == a.columns && found.values == a.values);
  });
}

TEST(NewValues, MayEndOrBeginTheSymmetryOfAMatrixThatIsKeptOnce) {
  using T = std::complex<double>;
  const Pattern band{"", 3000, 3000,
                     [](int row, int j) { return j < row + 20 ? std::max(j + 1, row - 20) : 3000; }};
  const CsrMatrix<T> general = matrix_of<T>(band);
  CsrMatrix<T> hermitian = general;
  auto value = hermitian.values.begin();
  for_each_entry(general, [&](std::int64_t i, std::int64_t j, Exact /*value*/) {
    const T upper = random_scalar<T>(std::min(i, j), std::max(i, j));
    *value++ = i == j ? upper.real() : (i < j ? upper : std::conj(upper));
  });
  for (const auto kind : {detail::LayoutKind::rows, detail::LayoutKind::bundles, detail::LayoutKind::strips,
                          detail::LayoutKind::cusparse}) {
    OpenMatrix<T> matrix(hermitian, {.blocks = {.request = {.forced = kind}}});
    const std::size_t once = matrix->facts().matrix_bytes;
    expect_products(matrix, hermitian);
    matrix->replace_values(csr_view(general).arrays());
    EXPECT_GT(matrix->facts().matrix_bytes, 1.7 * once);
    expect_products(matrix, general);
    matrix->replace_values(csr_view(hermitian).arrays());
    expect_products(matrix, hermitian);
  }
}

TYPED_TEST(Entries, NewValuesKeepThePlan) {
  using T = TypeParam;
  for_each_layout<T>([](OpenMatrix<T>& matrix, const CsrMatrix<T>& a, const Pattern& pattern) {
    CsrMatrix<T> next = matrix_of<T>(pattern, 5);
    if (next.nnz() > 0) next.values.back() = -8;
    const std::string plan = matrix->facts().plan;
    matrix->replace_values(csr_view(next).arrays());
    if (a.nnz() > 1) {
      EXPECT_EQ(matrix->facts().plan, plan);
    }
    EXPECT_EQ(matrix->facts().largest_entry, next.nnz() > 0 ? 8 : 0);
    expect_products(matrix, next);
  });
}

TEST(NewValues, FollowATimedTrial) {
  const Pattern scattered{"", 60000, 900000, [](int row, int j) { return after_gap(row, j, 40000); }};
  OpenMatrix<float> matrix(matrix_of<float>(scattered), {});
  ASSERT_THAT(matrix->facts().plan, HasSubstr("trial"));
  const CsrMatrix<float> next = matrix_of<float>(scattered, 1);
  matrix->replace_values(csr_view(next).arrays());
  expect_products(matrix, next);
}

TEST(NewValues, MayBeUnsortedAndRepeated) {
  OpenMatrix<double> matrix({2, 2, {0, 2, 3}, {0, 1, 1}, {1, 2, 3}}, {});
  matrix->replace_values(csr_view(CsrMatrix<double>{2, 2, {0, 3, 4}, {1, 0, 1, 1}, {4, 5, 6, 7}}).arrays());
  expect_products(matrix, {2, 2, {0, 2, 3}, {0, 1, 1}, {5, 10, 7}});
}

TEST(NewValues, ThatAreRefusedLeaveTheOldOnes) {
  const Pattern band{"", 90, 90, [](int row, int j) { return j < row ? row : 90; }};
  const CsrMatrix<double> a = matrix_of<double>(band);
  OpenMatrix<double> matrix(a, {.blocks = {.request = {.forced = detail::LayoutKind::diagonals}}});
  const double largest = matrix->facts().largest_entry;
  const auto refusal = [&](const CsrMatrix<double>& next) {
    return refusal_of([&] { matrix->replace_values(csr_view(next).arrays()); });
  };
  CsrMatrix<double> next = a;
  next.values[0] = 99;
  next.offsets[1] = 2;
  next.columns[1] = 0;
  EXPECT_THAT(refusal(next), HasSubstr("has 89 entries and the old one 90"));
  next.offsets = a.offsets;
  std::fill(next.columns.begin(), next.columns.end(), 0);
  EXPECT_THAT(refusal(next), HasSubstr("another pattern"));
  next.columns = a.columns;
  next.values[4] = std::nan("");
  EXPECT_THAT(refusal(next), HasSubstr("row 4"));
  EXPECT_EQ(matrix->facts().largest_entry, largest);
  expect_products(matrix, a);
}

}  // namespace
}  // namespace warpsolve::testing
