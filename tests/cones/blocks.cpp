// Products with free, zero and non-negative blocks, and the scaling as a sparse matrix.
#include <algorithm>
#include <cmath>

#include "tests/cones/samples.hpp"

namespace warpsolve::testing {
namespace {

using Flat = std::vector<double>;

TEST(ConeBlocks, OperationsPassOverTheFreeAndTheZeroElements) {
  const Sizes sizes{3};
  auto cones = Cones<double>::product({.free = 1, .zero = 2, .nonnegative = 2, .second_order = sizes},
                                      options_under_test());
  EXPECT_EQ(cones.length(), 8);
  EXPECT_EQ(cones.count(), 3);
  Flat x{-7, 4, -4, 2, 0.5, 5, 3, 0};
  Flat out(8, 9);
  EXPECT_NEAR(cones.barrier(x, {.gradient = out}).total, -std::log(16), 1e-14);
  EXPECT_EQ(out, (Flat{0, 0, 0, -1, -4, -0.625, 0.375, 0}));
  EXPECT_EQ(cones.margin(x), 0.5);
  EXPECT_EQ(cones.max_step(x, Flat{-9, -9, -9, -1, 0, 0, 0, 0}), 2);
  cones.project(Flat{-7, 4, -4, -2, 0.5, 5, 3, 0}, out);
  EXPECT_EQ(out, (Flat{-7, 0, 0, 0, 0.5, 5, 3, 0}));
  cones.shift_inside(x, 1.5);
  EXPECT_EQ(x, (Flat{-7, 4, -4, 3, 1.5, 6, 3, 0}));
  cones.fill_identity(x);
  EXPECT_EQ(x, (Flat{0, 0, 0, 1, 1, 1, 0, 0}));
  EXPECT_TRUE(refuses([&] { cones.gradient(Flat(5), out); }, "add up to 8"));
  EXPECT_TRUE(refuses([] { (void)Cones<double>::product({.zero = -1}); }, "zero is -1"));
}

TEST(ConeBlocks, EqualitiesAloneHaveNoBoundary) {
  auto cones = Cones<double>::product({.zero = 2}, options_under_test());
  Flat x{1, 2};
  EXPECT_EQ(cones.max_step(x, x), infinity);
  cones.scaling_values(Flat(2), x);
  EXPECT_EQ(x, Flat(2));
}

/// The Schur complement's product, given that the extra rows are coupled only to the vector's own.
Flat condensed_product(const CsrPattern& pattern, const Flat& values, Flat v) {
  const std::size_t length = v.size();
  const auto row_times = [&](std::size_t row) {
    double sum = 0;
    for (std::int64_t k = pattern.offsets[row]; k < pattern.offsets[row + 1]; ++k)
      sum += values[k] * v[pattern.columns[k]];
    return sum;
  };
  v.resize(pattern.offsets.size() - 1);
  for (std::size_t row = length; row < v.size(); ++row)
    v[row] = -row_times(row) / values[pattern.offsets[row + 1] - 1];
  Flat product(length);
  for (std::size_t row = 0; row < length; ++row) product[row] = row_times(row);
  return product;
}

TEST(ConeBlocks, TheScalingsMatrixTakesZToSAndIsLinearInSize) {
  const Sizes sizes = every_kind_of_size();
  Sample<double> sample(sizes);
  auto cones = Cones<double>::product({.zero = 3, .second_order = sizes}, options_under_test());
  for (const double scale : {1.0, 1e60}) {
    Flat s = sample.interior(0.01, scale);
    Flat z = sample.interior(0.1);
    s.insert(s.begin(), 3, 0);
    z.insert(z.begin(), 3, 5);
    Flat scaling(s.size());
    Flat lambda(s.size());
    cones.nt_scaling(s, z, scaling, lambda);
    const CsrPattern pattern = cones.scaling_pattern();
    EXPECT_LE(pattern.columns.size(), 5 * s.size());
    Flat values(pattern.columns.size());
    cones.scaling_values(scaling, values);
    const Flat found = condensed_product(pattern, values, z);
    EXPECT_EQ(Flat(found.begin(), found.begin() + 3), Flat(3));
    EXPECT_LE(sample.error(Flat(found.begin() + 3, found.end()), Flat(s.begin() + 3, s.end())), 1e-10);
    EXPECT_TRUE(refuses([&] { cones.scaling_values(scaling, lambda); }, "pattern has"));
  }
}

}  // namespace
}  // namespace warpsolve::testing
