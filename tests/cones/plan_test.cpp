// What the GPU's kernels take for granted of their plan.
#include "kernels/cones/gpu/plan.hpp"

#include <algorithm>

#include "tests/cones/samples.hpp"

namespace warpsolve::testing {
namespace {

using namespace detail::cones;

void cover(std::vector<int>& visits, std::int64_t begin, std::int64_t length) {
  for (std::int64_t i = begin; i < begin + length; ++i) ++visits.at(i);
}

TEST(ConePlan, EveryElementHasOneWarp) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Partition partition(random_sizes(200, seed % 2 == 0 ? 400 : 50000, seed));
    constexpr int resident = 5;
    const Plan plan = make_plan(partition, resident);
    std::vector<int> visits(partition.length());
    for (const Tile& tile : plan.tiles) {
      ASSERT_LE(tile.length, tile_elements);
      ASSERT_EQ(tile.begin + tile.length, partition.start(tile.first_cone + tile.cones));
      for (std::int64_t cone = tile.first_cone; cone < tile.first_cone + tile.cones; ++cone) {
        ASSERT_EQ(tile.begin + plan.places[cone], partition.start(cone));
      }
      cover(visits, tile.begin, tile.length);
    }
    ASSERT_EQ(plan.slices.size() % block_warps, 0U);
    for (std::int64_t k = 0; k < std::ssize(plan.slices); ++k) {
      const Slice& slice = plan.slices[k];
      ASSERT_TRUE(slice.parts == 1 || k / block_warps < plan.shared_tasks);
      if (slice.length == 0) continue;
      ASSERT_LE(slice.parts, plan.most_parts);
      ASSERT_LE(slice.first_warp + slice.warps, block_warps);
      const std::int64_t leader = (k / block_warps - slice.part) * block_warps + slice.first_warp;
      ASSERT_EQ(plan.slices[leader].begin, partition.start(slice.cone));
      ASSERT_EQ(partition.cone_at(slice.begin + slice.length - 1), slice.cone);
      cover(visits, slice.begin, slice.length);
    }
    EXPECT_LE(plan.most_parts, resident);
    EXPECT_EQ(std::ranges::count(visits, 1), partition.length());
  }
}

TEST(ConePlan, ThreadsGrowWithTheSize) {
  const auto plan = [](std::int64_t size) { return make_plan(Partition((1 << 22) / size, size), 256); };
  EXPECT_EQ(plan(4).even.log_lanes, 0);
  EXPECT_EQ(plan(64).even.log_lanes, 3);
  EXPECT_EQ(plan(500).slices[0].warps, 1);
  EXPECT_EQ(plan(4096).slices[0].warps, block_warps);
  EXPECT_EQ(plan(4096).most_parts, 1);
  EXPECT_EQ(plan(40000).most_parts, 10);
  EXPECT_EQ(plan(4000000).most_parts, 256);
  for (int size = 1; size <= tile_elements; ++size)
    EXPECT_LE(plan(size).even.cones_per_tile * size, tile_elements);
}

}  // namespace
}  // namespace warpsolve::testing
