#include <cmath>
#include <limits>

#include "tests/assembly/oracles.hpp"
#include "tests/assembly/place.hpp"

namespace warpsolve::testing {
namespace {

template <class R>
class Neighbours : public AssemblyTest {
 protected:
  /// Returns the number of entries.
  std::int64_t expect_all_pairs(const std::vector<R>& points, int dimensions, R threshold) {
    const CsrMatrix<R> expected = oracle::from_neighbours(points, dimensions, threshold);
    EXPECT_TRUE(same_matrix(assembler.from_neighbours(Held(points).span(), dimensions, threshold), expected))
        << points.size() << " coordinates in " << dimensions << " dimensions, below " << threshold;
    return expected.nnz();
  }
};
using Reals = ::testing::Types<float, double>;
TYPED_TEST_SUITE(Neighbours, Reals);

TYPED_TEST(Neighbours, MatchAllPairs) {
  for (int dimensions = 1; dimensions <= 3; ++dimensions) {
    for (const int count : {0, 1, 2, 3, 17, 256, 2500}) {
      const auto points = this->template random_values<TypeParam>(count * dimensions);
      for (const double threshold : {0.0, 1e-5, 0.003, count < 1000 ? 0.7 : 0.01, count < 1000 ? 13 : 1e-9}) {
        this->expect_all_pairs(points, dimensions, threshold);
      }
    }
  }
}

TYPED_TEST(Neighbours, ADistanceEqualToTheThresholdIsLeftOut) {
  std::vector<TypeParam> lattice;
  for (int x = -5; x < 5; ++x) {
    for (int y = -5; y < 5; ++y)
      lattice.insert(lattice.end(), {static_cast<TypeParam>(x), static_cast<TypeParam>(y)});
  }
  EXPECT_EQ(this->expect_all_pairs(lattice, 2, 1), 0);
  EXPECT_EQ(this->expect_all_pairs(lattice, 2, std::nextafter(TypeParam{1}, TypeParam{2})), 360);
  EXPECT_EQ(this->expect_all_pairs(lattice, 2, 2), 360);
}

// Clusters a few roundings wide, at every distance from the origin at which the cells' numbers change kind.
TYPED_TEST(Neighbours, AnyScaleOfCoordinates) {
  using Limits = std::numeric_limits<TypeParam>;
  for (const TypeParam threshold :
       {Limits::denorm_min(), TypeParam{1e-20F}, TypeParam{2.3F}, Limits::max()}) {
    const TypeParam radius = std::sqrt(threshold);
    std::vector<TypeParam> centres{0, Limits::max(), Limits::lowest()};
    for (int power = 20; power < 60; ++power)
      centres.push_back(std::ldexp(power % 3 == 0 ? -radius : radius, power));
    for (int dimensions = 1; dimensions <= 3; ++dimensions) {
      std::vector<TypeParam> points;
      for (const TypeParam centre : centres) {
        for (int k = 0; k < 12 * dimensions; ++k) {
          points.push_back(centre + radius * this->template random_values<TypeParam>(1)[0]);
          if (k % 5 == 0) points.back() = std::nextafter(points.back(), TypeParam{0});
        }
      }
      EXPECT_GT(this->expect_all_pairs(points, dimensions, threshold), 0);
    }
  }
}

TYPED_TEST(Neighbours, CoincidentPointsAreStoredAsZeros) {
  EXPECT_EQ(this->expect_all_pairs(std::vector<TypeParam>(3 * 300, 0.5), 3, 1e-6), 300 * 299);
}

using ManyNeighbours = AssemblyTest;

// All pairs, or cells sized to the bounding box, would take 10^11 steps here.
TEST_F(ManyNeighbours, AnOutlierDoesNotCrowdTheRest) {
  constexpr int count = 300000;
  std::vector<double> points(2 * count, 7);
  for (int k = 0; k < count; ++k) points[2 * k + 1] = k;
  points.back() = 1e300;
  const auto found = on_host(assembler.from_neighbours(Held(points).span(), 2, 1.5));
  EXPECT_EQ(found.values, std::vector<double>(2 * (count - 2), 1));
  EXPECT_EQ(found.columns[found.offsets[5000]], 4999);
}

TEST_F(ManyNeighbours, AHeapOfPointsIsRefusedBeforeItsPairsAreTried) {
  const Held points(std::vector<float>(1000000, 3));
  EXPECT_FAILS(assembler.from_neighbours(points.span(), 1, 0.1),
               "999999000000 or more pairs of neighbours need at least 16000.0 GB", ErrorKind::memory);
}

TEST_F(ManyNeighbours, BadInputIsRefused) {
  const Held points(std::vector<float>{0, 1, 2, NAN, 4, INFINITY});
  EXPECT_FAILS(assembler.from_neighbours(points.span(), 2, 1), "points[3] is not finite");
  EXPECT_FAILS(assembler.from_neighbours(points.span(), 0, 1), "must have 1, 2 or 3");
  EXPECT_FAILS(assembler.from_neighbours(points.span(), 6, 1), "must have 1, 2 or 3");
  EXPECT_FAILS(assembler.from_neighbours(SpanHere<float>(points.data(), 5), 3, 1), "not a multiple");
  EXPECT_FAILS(assembler.from_neighbours(SpanHere<float>(points.data(), 3000000000), 1, 1),
               "3000000000 points");
  EXPECT_FAILS(assembler.from_neighbours(points.span(), 2, -1), "squared radius is -1; it must be 0 or more");
  EXPECT_FAILS(assembler.from_neighbours(points.span(), 2, 1e39), "beyond the range");
}

}  // namespace
}  // namespace warpsolve::testing
