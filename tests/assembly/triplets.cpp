// from_triplets and count_values.
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "tests/assembly/oracles.hpp"
#include "tests/assembly/place.hpp"

namespace warpsolve::testing {
namespace {

class Triplets : public AssemblyTest {
 protected:
  template <class T>
  MatrixIn<place, T> assemble(const oracle::Triplets<T>& given, int base = 0) {
    const Held i(given.i);
    const Held j(std::vector<std::int64_t>(given.j.begin(), given.j.end()));
    const Held values(given.values, alignof(T));
    return assembler.from_triplets(given.rows, given.cols, i.span(), j.span(), values.span(), base);
  }
};

template <class T>
class TypedTriplets : public Triplets {};
TYPED_TEST_SUITE(TypedTriplets, Scalars);

TYPED_TEST(TypedTriplets, MatchEigen) {
  const std::int64_t shapes[][3]{{0, 0, 0},        {3, 0, 0},        {0, 3, 0},        {5, 4, 0},
                                 {1, 1, 1},        {1, 1, 1024},     {7, 5, 200},      {64, 256, 1025},
                                 {65, 257, 9000},  {1, 9000, 20000}, {9000, 1, 20000}, {70001, 70001, 5000},
                                 {300, 300, 60000}};
  for (const auto& [rows, cols, count] : shapes) {
    oracle::Triplets<TypeParam> given{rows, cols, {}, {}, this->template random_values<TypeParam>(count)};
    for (int k = 0; k < count; ++k) {
      given.i.push_back(this->between(0, rows - 1));
      given.j.push_back(this->between(0, cols - 1));
    }
    EXPECT_TRUE(same_matrix(this->assemble(given), oracle::from_triplets(given))) << rows << " x " << cols;
  }
}

TYPED_TEST(TypedTriplets, LongRunsAreSummedInGroups) {
  const std::vector<int> lengths{1024, 1025, 3, 2048, 1020, 2049, 40000, 1, 1023, 1030, 5000};
  const auto places = std::ssize(lengths);
  oracle::Triplets<TypeParam> given{1, places};
  for (int j = 0; j < places; ++j) given.j.insert(given.j.end(), lengths[j], j);
  std::ranges::shuffle(given.j, this->random);
  given.i.resize(given.j.size());
  given.values = this->template random_values<TypeParam>(std::ssize(given.j));

  CsrMatrix<TypeParam> expected{1, places, {0, places}};
  for (int j = 0; j < places; ++j) {
    std::vector<TypeParam> groups(lengths[j] / 1024 + 1);
    for (std::size_t k = 0, seen = 0; k < given.j.size(); ++k) {
      if (given.j[k] == j) groups[seen++ / 1024] += given.values[k];
    }
    expected.columns.push_back(j);
    expected.values.push_back(std::accumulate(groups.begin(), groups.end(), TypeParam{}));
  }
  EXPECT_TRUE(same_matrix(this->assemble(given), expected));
}

TEST_F(Triplets, CountFromOneAndKeepASumOfZero) {
  const int last = max_dimension;
  const oracle::Triplets<float> given{3, last, {3, 1, 3, 3, 1}, {last, 2, 1, last, 2}, {1, 2, 3, 4, -2}};
  EXPECT_TRUE(
      same_matrix(assemble(given, 1), CsrMatrix<float>{3, last, {0, 1, 1, 3}, {1, 0, last - 1}, {0, 3, 5}}));
}

TEST_F(Triplets, TheFirstFaultIsNamed) {
  oracle::Triplets<float> given{2, 3, std::vector(9000, 1), std::vector(9000, 2), std::vector(9000, 1e35F)};
  EXPECT_FAILS(assemble(given), "the repeated entries at row 1, column 2 overflow float32");
  EXPECT_FAILS(assemble(given, 1), "the repeated entries at row 1, column 2 overflow float32");
  given.values[8000] = NAN;
  EXPECT_FAILS(assemble(given), "values[8000] is not finite");
  given.j[5000] = 3;
  EXPECT_FAILS(assemble(given), "column_indices[5000] is 3: outside a dimension of 3 counted from 0");
  given.i[7] = 0;
  EXPECT_FAILS(assemble(given, 1), "row_indices[7] is 0: outside a dimension of 2 counted from 1");
  given.i[2] = -1;
  EXPECT_FAILS(assemble(given), "row_indices[2] is -1");
}

TEST_F(Triplets, BadSizesAreRefused) {
  using Given = oracle::Triplets<double>;
  EXPECT_FAILS(assemble(Given{2, 2, {0}, {0, 1}, {1}}), "1 row indices, 2 column indices and 1 values");
  EXPECT_FAILS(assemble(Given{-1, 2}), "each dimension must be from 0");
  EXPECT_FAILS(assemble(Given{1, max_dimension + 1}), "each dimension must be from 0");
  EXPECT_FAILS(assemble(Given{1, 1}, 2), "index base is 2");
  const Held wide(std::vector{std::int64_t{1} << 32U});
  const Held one(std::vector{1.0});
  EXPECT_FAILS(assembler.from_triplets(1, 1, wide.span(), wide.span(), one.span()), "is 4294967296");
  EXPECT_FAILS(
      assembler.from_triplets(1, 1, SpanHere<int>(static_cast<int*>(nullptr), 1), wide.span(), one.span()),
      "null pointer");
}

template <class T>
class Counting : public AssemblyTest {};
using Countables = ::testing::Types<float, double, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(Counting, Countables);

TYPED_TEST(Counting, MatchesAMap) {
  using Limits = std::numeric_limits<TypeParam>;
  for (const int length : {0, 1, 2, 1023, 1024, 1025, 8192, 30011}) {
    for (const int variety : {1, 7, 20000}) {
      std::vector<TypeParam> choices{Limits::lowest(), Limits::max(), Limits::min(), 0};
      while (std::ssize(choices) < variety)
        choices.push_back(static_cast<TypeParam>(this->between(INT64_MIN, INT64_MAX)) / 3);
      std::vector<TypeParam> given(length);
      std::map<TypeParam, std::int64_t> seen;
      for (TypeParam& value : given) ++seen[value = choices[this->between(0, variety - 1)]];
      ValueCounts<Memory::host, TypeParam> expected;
      for (const auto& [value, count] : seen) {
        expected.values.push_back(value);
        expected.counts.push_back(count);
      }
      const auto found = this->assembler.count_values(Held(given).span());
      EXPECT_TRUE(same_bits(on_host(found.values), expected.values)) << length << " of " << variety;
      EXPECT_TRUE(same_bits(on_host(found.counts), expected.counts)) << length << " of " << variety;
    }
  }
}

using CountingFloats = AssemblyTest;

TEST_F(CountingFloats, ZerosAreOneValueAndSoAreNaNs) {
  const Held given(std::vector<float>{NAN, -0.0F, INFINITY, 0, -NAN, -INFINITY, -1e-45F, -0.0F});
  const auto found = assembler.count_values(given.span());
  std::vector<float> values = on_host(found.values);
  ASSERT_EQ(on_host(found.counts), (std::vector<std::int64_t>{1, 1, 3, 1, 2}));
  EXPECT_TRUE(std::isnan(values.back()));
  values.pop_back();
  EXPECT_TRUE(same_bits(values, {-INFINITY, -1e-45F, 0, INFINITY}));
}

TEST_F(CountingFloats, LengthsPastTheMemoryAreRefusedUnread) {
  const Held one(std::vector{1.0F});
  EXPECT_FAILS(assembler.count_values(SpanHere<float>(one.data(), std::size_t{1} << 44U)), "need at least",
               ErrorKind::memory);
  EXPECT_FAILS(assembler.count_values(SpanHere<float>(one.data(), std::size_t{1} << 61U)), "overflows");
  EXPECT_FAILS(assembler.zeros<double>(INT64_MAX), "need at least", ErrorKind::memory);
  EXPECT_FAILS(assembler.zeros<double>(-1), "must not be negative");
}

}  // namespace
}  // namespace warpsolve::testing
