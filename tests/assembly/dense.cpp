// from_dense, take_from_dense and drop_below.
#include <cmath>
#include <limits>

#include "tests/assembly/oracles.hpp"
#include "tests/assembly/place.hpp"

namespace warpsolve::testing {
namespace {

using Mask = std::vector<std::uint8_t>;

class Dense : public AssemblyTest {
 protected:
  template <class T>
  std::vector<std::int32_t> kept_of(const std::vector<T>& row, double threshold) {
    return on_host(assembler.from_dense(1, std::ssize(row), Held(row).span(), threshold)).columns;
  }
};

template <class T>
class TypedDense : public Dense {};
TYPED_TEST_SUITE(TypedDense, Scalars);

TYPED_TEST(TypedDense, MatchesALoop) {
  const std::int64_t shapes[][2]{{0, 0},     {0, 5},     {5, 0},    {1, 1},   {3, 7},    {8, 768}, {64, 96},
                                 {1, 20011}, {20011, 1}, {7001, 3}, {33, 31}, {37, 769}, {5, 6145}};
  for (const auto& [rows, cols] : shapes) {
    const auto values = this->template random_values<TypeParam>(rows * cols);
    const Held dense(values, alignof(TypeParam));
    for (const double threshold : {0.0, 0.25, 0.8125, 0.9990234375, 2.0}) {
      EXPECT_TRUE(same_matrix(this->assembler.from_dense(rows, cols, dense.span(), threshold),
                              oracle::from_dense(rows, cols, values, threshold)))
          << rows << " x " << cols << " at " << threshold;
    }
    EXPECT_TRUE(same_bits(dense.read(), values));
  }
}

TYPED_TEST(TypedDense, TakingLeavesTheRestAndItsMask) {
  constexpr int rows = 61;
  constexpr int cols = 211;
  const auto values = this->template random_values<TypeParam>(rows * cols);
  const CsrMatrix<TypeParam> expected = oracle::from_dense(rows, cols, values, 0.75);
  std::vector<TypeParam> rest = values;
  Mask left(values.size(), 1);
  for (int i = 0; i < rows; ++i) {
    for (std::int64_t k = expected.offsets[i]; k < expected.offsets[i + 1]; ++k) {
      rest[i * cols + expected.columns[k]] = 0;
      left[i * cols + expected.columns[k]] = 0;
    }
  }
  const Held dense(values);
  const Held mask(Mask(values.size(), 9), 1);
  EXPECT_TRUE(same_matrix(this->assembler.from_dense(rows, cols, dense.span(), 0.75, mask.span()), expected));
  EXPECT_TRUE(same_bits(mask.read(), left));
  EXPECT_TRUE(same_bits(dense.read(), values));

  this->assembler.fill(mask.span(), 9);
  EXPECT_TRUE(
      same_matrix(this->assembler.take_from_dense(rows, cols, dense.span(), 0.75, mask.span()), expected));
  EXPECT_TRUE(same_bits(mask.read(), left));
  EXPECT_TRUE(same_bits(dense.read(), rest));
  EXPECT_EQ(this->assembler.take_from_dense(rows, cols, dense.span(), 0.75).nnz(), 0);
}

TYPED_TEST(TypedDense, DroppingFromSparseAgrees) {
  for (const auto& [rows, cols] : {std::pair{0, 3}, {4, 0}, {3000, 2}, {2, 3000}, {90, 110}}) {
    const auto values = this->template random_values<TypeParam>(rows * cols);
    const HeldCsr sparse(oracle::from_dense(rows, cols, values, 0.5));
    for (const double threshold : {0.5, 0.875, 2.0}) {
      EXPECT_TRUE(same_matrix(this->assembler.drop_below(sparse.view(), threshold),
                              oracle::from_dense(rows, cols, values, threshold)));
    }
  }
}

TEST_F(Dense, ManyTilesInClumps) {
  constexpr int rows = 1201;
  constexpr int cols = 1499;
  std::vector<float> values = random_values<float>(rows * cols);
  std::fill(values.begin() + 300 * cols, values.begin() + 700 * cols, 0);
  std::fill(values.begin() + 900 * cols, values.begin() + 950 * cols, 1);
  EXPECT_TRUE(same_matrix(assembler.from_dense(rows, cols, Held(values).span(), 0.75),
                          oracle::from_dense(rows, cols, values, 0.75)));
}

TEST_F(Dense, AMagnitudeEqualToTheThresholdIsKept) {
  using Kept = std::vector<std::int32_t>;
  EXPECT_EQ(kept_of<float>({0.7F, std::nextafter(0.7F, 0.0F), -0.7F}, 0.7), (Kept{0, 2}));
  EXPECT_EQ(kept_of<float>({0, 1e-45F, -0.0F}, 1e-300), Kept{1});
  EXPECT_EQ(kept_of<float>({0, -0.0F}, 0), (Kept{0, 1}));
  EXPECT_EQ(kept_of<float>({std::numeric_limits<float>::max()}, 1e39), Kept{});
  EXPECT_EQ(kept_of<std::complex<float>>({{3e38F, 3e38F}, {3e38F, 0}}, 4e38), Kept{0});
  for (const double unit : {0x1p-1074, 0x1p-600, 1.0, 0x1p600, 0x1p1020}) {
    const std::vector<std::complex<double>> row{
        {3 * unit, -4 * unit}, {3 * unit, 3 * unit}, {0, 5 * unit}, 0};
    EXPECT_EQ(kept_of(row, 5 * unit), (Kept{0, 2})) << unit;
    EXPECT_EQ(kept_of(row, 0).size(), 4);
    EXPECT_EQ(kept_of(row, INFINITY), Kept{});
  }
}

TEST_F(Dense, ARefusalChangesNothing) {
  std::vector<float> values = random_values<float>(200 * 100);
  values[19000] = -INFINITY;
  values[7003] = NAN;
  const Held dense(values);
  const Held mask(Mask(values.size(), 9));
  const auto take = [&](std::int64_t rows, double threshold, SpanHere<std::uint8_t> left) {
    return assembler.take_from_dense(rows, 100, dense.span(), threshold, left);
  };
  EXPECT_FAILS(take(200, 0.5, mask.span()), "dense[7003], at row 70, column 3, is not finite");
  EXPECT_FAILS(take(200, INFINITY, mask.span()), "dense[7003]");
  EXPECT_FAILS(take(200, -1, mask.span()), "threshold is -1");
  EXPECT_FAILS(take(200, NAN, mask.span()), "threshold is nan");
  EXPECT_FAILS(take(199, 0.5, mask.span()), "dense has 20000 elements, but 199 x 100 is 19900");
  EXPECT_FAILS(take(INT64_MAX, 0.5, mask.span()), "each dimension must be from 0");
  EXPECT_FAILS(take(200, 0.5, {}), "mask has 0 elements");
  EXPECT_FAILS(take(200, 0.5, {reinterpret_cast<std::uint8_t*>(dense.data() + 9), values.size()}),
               "mask overlaps dense");
  EXPECT_TRUE(same_bits(dense.read(), values));
  EXPECT_TRUE(same_bits(mask.read(), Mask(values.size(), 9)));
}

TEST_F(Dense, DroppingRefusesBadArrays) {
  const auto drop = [&](const CsrMatrix<double>& matrix) {
    return assembler.drop_below(HeldCsr(matrix).view(), 1);
  };
  EXPECT_FAILS(drop({2, 3, {0, 1, 3}, {2, 1, 1}, {1, 0.6, 0.6}}), "columns[2] does not exceed");
  EXPECT_FAILS(drop({2, 3, {0, 1, 3}, {2, 1, 3}, {1, 1, 1}}), "columns[2] is 4: outside");
  EXPECT_FAILS(drop({2, 3, {0, 1, 3}, {2, 0, 1}, {1, NAN, 1}}), "values[1] is not finite");
  EXPECT_FAILS(drop({3, 3, {0, 9, 1, 3}, {0, 1, 2}, {1, 1, 1}}), "offsets[2] is 2");
  EXPECT_FAILS(drop({1, 3, {0, 2}, {0, 1, 2}, {1, 1, 1}}),
               "offsets[1] is 3; the offsets must run from 1 to 4");
  EXPECT_FAILS(drop({1, 3, {1, 3}, {0, 1, 2}, {1, 1, 1}}), "offsets[0] is 2");
  EXPECT_FAILS(drop({2, 3, {0, 3}, {0, 1, 2}, {1, 1, 1}}), "needs 3 offsets");
}

}  // namespace
}  // namespace warpsolve::testing
