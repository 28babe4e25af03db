#include "apps/workloads/workloads.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <set>

#include "tests/support/refusal.hpp"

namespace warpsolve::workloads {
namespace {

using testing::refusal_of;

using Single = std::complex<float>;

template <class T = Single>
CsrMatrix<T> matrix_of(const Family& family, int threads = 2) {
  return build<T>({"", scalar_type_of<T>, family}, threads);
}

std::vector<std::int32_t> row_of(const CsrMatrix<Single>& matrix, std::int64_t row) {
  return {matrix.columns.begin() + matrix.offsets[row], matrix.columns.begin() + matrix.offsets[row + 1]};
}

bool is_canonical(const CsrMatrix<Single>& matrix) {
  for (std::int64_t i = 0; i < matrix.rows; ++i) {
    const std::vector<std::int32_t> row = row_of(matrix, i);
    if (std::adjacent_find(row.begin(), row.end(), std::greater_equal{}) != row.end()) return false;
    if (!row.empty() && (row.front() < 0 || row.back() >= matrix.cols)) return false;
  }
  return matrix.offsets.back() == matrix.nnz() &&
         std::all_of(matrix.values.begin(), matrix.values.end(),
                     [](Single v) { return std::isfinite(std::abs(v)); });
}

std::vector<Workload> both_sets() {
  std::vector<Workload> all = standard_set();
  for (const Workload& workload : second_set()) all.push_back(workload);
  return all;
}

double entries_of(const Workload& workload) { return shape_of(workload.family).expected_entries; }

TEST(Workloads, StandardSetHasItsStatedSizes) {
  const std::vector<Shape> stated{
      {800, 2500, 1.5e6},       {10000, 10000, 5e4},     {8000, 25000, 150e6},      {1 << 20, 4096, 67e6},
      {1 << 21, 1 << 20, 75e6}, {184320, 262144, 160e6}, {1 << 24, 1 << 24, 117e6}, {1 << 22, 1 << 22, 57e6}};
  const std::vector<Workload> set = standard_set();
  ASSERT_EQ(set.size(), stated.size());
  for (std::size_t k = 0; k < set.size(); ++k) {
    const Shape shape = shape_of(set[k].family);
    EXPECT_EQ(shape.rows, stated[k].rows);
    EXPECT_EQ(shape.cols, stated[k].cols);
    EXPECT_NEAR(shape.expected_entries / stated[k].expected_entries, 1, 0.01) << set[k].name;
    EXPECT_EQ(set[k].scalar, set[k].name == "ct" ? ScalarType::float32 : ScalarType::complex64);
  }
}

TEST(Workloads, SecondSetHasEveryScalarTypeAndNamesOfItsOwn) {
  std::set<ScalarType> scalars;
  std::set<std::string> names;
  for (const Workload& workload : second_set()) scalars.insert(workload.scalar);
  for (const Workload& workload : both_sets()) names.insert(workload.name);
  EXPECT_EQ(scalars.size(), 4U);
  EXPECT_EQ(names.size(), both_sets().size());
}

TEST(Workloads, ScaleToCanonicalMatricesOfTheAskedSize) {
  for (const Workload& full : both_sets()) {
    const Workload small = find(full.name, 1e5 / entries_of(full));
    const CsrMatrix<Single> matrix = build<Single>(small, 3);
    EXPECT_EQ(small.family.index(), full.family.index());
    EXPECT_TRUE(is_canonical(matrix)) << full.name;
    EXPECT_NEAR(static_cast<double>(matrix.nnz()), 1e5, 2e4) << full.name;
    const CsrMatrix<Single> serial = build<Single>(small, 1);
    EXPECT_TRUE(serial.columns == matrix.columns && serial.values == matrix.values) << full.name;
    EXPECT_TRUE(is_canonical(build<Single>(find(full.name, 1e-300), 1))) << full.name;
  }
}

// Worked out separately, with Python's integers.
TEST(Workloads, KeepTheirValues) {
  const auto wide = matrix_of(Bernoulli{2, 8, 0.75});
  EXPECT_EQ(wide.columns, (std::vector<std::int32_t>{1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(wide.values.back(), Single(15513169, 10201297) * 0x1p-24F);
  EXPECT_EQ(row_of(matrix_of(Strata{2, 4096, 4}), 1), (std::vector<std::int32_t>{784, 1153, 2765, 3720}));
  EXPECT_EQ(right_hand_side<Single>(6).back(), Single(4173665, 3712344) * 0x1p-24F);
}

TEST(Workloads, AreTheSameInEveryScalarType) {
  const Stencil grid{3, 2, 2};
  const auto single = matrix_of(grid);
  const auto real = matrix_of<double>(grid);
  const auto complex = matrix_of<std::complex<double>>(grid);
  for (std::int64_t k = 0; k < single.nnz(); ++k) {
    EXPECT_EQ(real.values.at(k), single.values[k].real());
    EXPECT_EQ(complex.values.at(k), std::complex<double>(single.values[k]));
  }
  EXPECT_EQ(right_hand_side<float>(6).back(), right_hand_side<Single>(6).back().real());
}

TEST(Workloads, StencilsStopAtTheGridsFaces) {
  const auto matrix = matrix_of(Stencil{4, 3, 3});
  EXPECT_EQ(row_of(matrix, 17), (std::vector<std::int32_t>{5, 13, 16, 17, 18, 21, 29}));
  EXPECT_EQ(row_of(matrix, 11), (std::vector<std::int32_t>{7, 10, 11, 23}));
  EXPECT_EQ(row_of(matrix, 24), (std::vector<std::int32_t>{12, 24, 25, 28}));
}

TEST(Workloads, RadialSamplesSpreadAUnitGaussian) {
  const auto matrix = matrix_of(Radial{21, 7, 9});
  ASSERT_EQ(matrix.nnz(), 36 * 7 * 9);
  double mass = 0;
  for (const Single value : matrix.values) mass += std::abs(value);
  EXPECT_NEAR(mass / (7 * 9), 2 * std::numbers::pi, 0.1);
}

// Joseph's weight is a hat function of the pixel's distance from the ray.
TEST(Workloads, TomographyWeighsEachPixelByItsDistanceFromTheRay) {
  constexpr int side = 12;
  constexpr int angles = 9;
  const auto matrix = matrix_of<float>(Tomography{side, angles});
  for (int row = 0; row < matrix.rows; ++row) {
    const auto [view, ray] = std::div(row, side);
    const double angle = std::numbers::pi * (view + 0.5) / angles;
    const double reach = std::max(std::abs(std::cos(angle)), std::abs(std::sin(angle)));
    std::vector<double> weights(matrix.cols);
    for (auto k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k)
      weights[matrix.columns[k]] = matrix.values[k];
    for (int pixel = 0; pixel < matrix.cols; ++pixel) {
      const auto [y, x] = std::div(pixel, side);
      const double distance =
          std::abs((x - 5.5) * std::cos(angle) + (y - 5.5) * std::sin(angle) - (ray - 5.5));
      ASSERT_NEAR(weights[pixel], std::max(0.0, 1 - distance / reach) / reach, 1e-4) << row << ", " << pixel;
    }
  }
}

TEST(Workloads, BandsStayWithinReach) {
  const auto matrix = matrix_of(Banded{500, 20, 20});
  EXPECT_TRUE(is_canonical(matrix));
  for (std::int32_t i = 0; i < matrix.rows; ++i) {
    const std::vector<std::int32_t> row = row_of(matrix, i);
    ASSERT_TRUE(std::binary_search(row.begin(), row.end(), i) && row.front() >= i - 20 &&
                row.back() <= i + 20);
  }
}

TEST(Workloads, MixturesSpanTheirSizesAndAreCanonical) {
  double least = 1e9;
  double most = 0;
  for (const Workload& workload : find_all({"mixed-0-299"})) {
    least = std::min(least, entries_of(workload));
    most = std::max(most, entries_of(workload));
    if (entries_of(workload) < 3e4) {
      EXPECT_TRUE(is_canonical(build<Single>(workload, 2))) << workload.name;
    }
  }
  EXPECT_NEAR(std::log10(least), 4, 0.3);
  EXPECT_NEAR(std::log10(most), 8, 0.3);
  EXPECT_EQ(find("mixed-7").name, "mixed-7");
  for (const char* name : {"mixed-", "mixed-9-3", "mixed-1x", "mixed-70000"})
    EXPECT_NE(refusal_of([&] { find_all({name}); }).find("is not mixed-SEED"), std::string::npos) << name;
}

TEST(Workloads, TraitsAddWhatTheySay) {
  const Traits traits{
      .full_columns = 2, .dummy_columns = 3, .penalty_entries = 2, .distinct_values = 4, .real = true};
  const CsrMatrix<Single> a = build<Single>({"", ScalarType::complex64, Stencil{5, 4, 1}, traits}, 2);
  EXPECT_EQ(std::pair(a.rows, a.cols), (std::pair<std::int64_t, std::int64_t>(20 + 24, 25)));
  EXPECT_EQ(row_of(a, 1), (std::vector{0, 1, 2, 6, 20, 21, 23}));
  EXPECT_EQ(row_of(a, 43), (std::vector{23, 24}));
  std::set<float> distinct;
  for (const Single value : a.values) distinct.insert(value.real() + 10 * value.imag());
  EXPECT_EQ(distinct, (std::set{0.0F, 0.25F, 0.5F, 0.75F}));
}

TEST(Workloads, RefuseBadScalesAndNames) {
  using Limits = std::numeric_limits<double>;
  for (const double scale : {0.0, -1.0, Limits::quiet_NaN(), Limits::infinity()}) {
    EXPECT_TRUE(refusal_of([&] { standard_set(scale); }).ends_with("it must be a positive number"));
  }
  for (const Workload& workload : both_sets()) {
    for (const double scale : {1e7, 1e300}) {
      EXPECT_NE(refusal_of([&] { find(workload.name, scale); }).find("too large for " + workload.name),
                std::string::npos);
    }
  }
  EXPECT_TRUE(
      refusal_of([] { find("Wide"); }).starts_with("there is no workload 'Wide'; choose from wide, grid2d"));
}

TEST(Workloads, RefuseBadParameters) {
  constexpr std::int64_t huge = max_dimension;
  const std::vector<Family> families{Bernoulli{0, 1, 1}, Bernoulli{1, 1, 1.5},    Bernoulli{huge, huge, 0},
                                     Strata{4, 4, 5},    Strata{huge, huge, 100}, Stencil{huge, huge, huge},
                                     Stencil{-1, -1, 1}, Radial{7, 1, 1},         Tomography{huge, 1},
                                     Banded{9, 2, 3}};
  for (const Family& family : families)
    EXPECT_NE(refusal_of([&] { matrix_of(family); }), "") << family.index();
}

}  // namespace
}  // namespace warpsolve::workloads
