#include "kernels/cones/gpu/plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail::cones {
namespace {

constexpr int block_elements = block_warps * slice_elements;
// What a Slice can count.
constexpr int part_limit = 1024;

void plan_even_tiles(const Partition& partition, int resident_blocks, Plan& plan) {
  const int size = static_cast<int>(partition.common_size());
  const unsigned lanes = std::bit_ceil<unsigned>(ceil_div(size, tile_elements / warp_size));
  const int at_once = warp_size / static_cast<int>(lanes);
  // A small problem is over soonest if it is spread over all warps.
  const std::int64_t spare_rounds = partition.count() / at_once / resident_blocks / block_warps;
  const int rounds =
      static_cast<int>(std::clamp<std::int64_t>(spare_rounds, 1, tile_elements / (size * at_once)));
  plan.even = {size, rounds * at_once, std::countr_zero(lanes)};
  plan.tile_count = ceil_div(partition.count(), plan.even.cones_per_tile);
}

/// The cones that a warp takes at once all wait for the longest.
int fastest_log_lanes(const Partition& partition, const Tile& tile) {
  constexpr int cost_of_finishing = 6;  // In elements.
  int best = 0;
  std::int64_t least_cost = std::numeric_limits<std::int64_t>::max();
  for (int log_lanes = 0; (1 << log_lanes) <= warp_size; ++log_lanes) {
    const int at_once = warp_size >> log_lanes;
    std::int64_t cost = 0;
    for (int first = 0; first < tile.cones && cost < least_cost; first += at_once) {
      std::int64_t longest = 0;
      for (int k = first; k < std::min(first + at_once, tile.cones); ++k) {
        longest = std::max(longest, partition.size(tile.first_cone + k));
      }
      cost += cost_of_finishing + log_lanes + ceil_div(longest, 1 << log_lanes);
    }
    if (cost < least_cost) {
      least_cost = cost;
      best = log_lanes;
    }
  }
  return best;
}

void add_to_tiles(const Partition& partition, std::int64_t cone, Plan& plan) {
  const std::int64_t end = partition.start(cone + 1);
  // A long cone in between also puts the last tile out of reach.
  if (plan.tiles.empty() || end - plan.tiles.back().begin > tile_elements)
    plan.tiles.push_back({partition.start(cone), cone});
  Tile& tile = plan.tiles.back();
  plan.places.resize(partition.count());
  plan.places[cone] = static_cast<std::uint8_t>(tile.length);
  tile.length = static_cast<int>(end - tile.begin);
  ++tile.cones;
}

void add_slices(const Partition& partition, std::int64_t cone, int warps, int parts, Plan& plan) {
  const std::int64_t head = partition.start(cone);
  const std::int64_t size = partition.size(cone);
  const std::int64_t each = round_up(ceil_div(size, warps * parts), warp_size);
  if (each > std::numeric_limits<int>::max() - slice_elements)
    refuse("a cone of {} elements is too long for this GPU", size);
  const int first_warp = static_cast<int>(plan.slices.size() % block_warps);
  for (int k = 0; k < warps * parts; ++k) {
    const int length = static_cast<int>(std::clamp<std::int64_t>(size - k * each, 0, each));
    plan.slices.push_back({cone, head, head + k * each, length, first_warp, warps, k / warps, parts});
  }
}

/// No part moves on until all have their sums, so the memory idles unless two cones are in flight. The
/// longest therefore take half the blocks that could hold them, and are partly read again. Fewer still
/// measured slower.
int parts_for(std::int64_t size, int resident_blocks) {
  const std::int64_t to_hold = ceil_div(size, block_elements);
  const std::int64_t parts = 2 * to_hold > resident_blocks ? ceil_div(to_hold, 2) : to_hold;
  return static_cast<int>(std::min<std::int64_t>({parts, resident_blocks, part_limit}));
}

/// Fills each task with the widest cones that still fit.
void pack_slices(const Partition& partition, std::array<std::vector<std::int64_t>, block_warps + 1>& by_warps,
                 Plan& plan) {
  for (int widest = block_warps; widest > 0; --widest) {
    while (!by_warps[widest].empty()) {
      int room = block_warps;
      for (int warps = widest; warps > 0; --warps) {
        for (auto& waiting = by_warps[warps]; warps <= room && !waiting.empty(); waiting.pop_back()) {
          add_slices(partition, waiting.back(), warps, 1, plan);
          room -= warps;
        }
      }
      plan.slices.resize(plan.slices.size() + room);
    }
  }
}

}  // namespace

Plan make_plan(const Partition& partition, int resident_blocks) {
  Plan plan;
  if (partition.common_size() > 0 && partition.common_size() <= tile_elements) {
    plan_even_tiles(partition, resident_blocks, plan);
    return plan;
  }
  std::array<std::vector<std::int64_t>, block_warps + 1> by_warps;
  for (std::int64_t cone = 0; cone < partition.count(); ++cone) {
    const std::int64_t size = partition.size(cone);
    if (size <= tile_elements) {
      add_to_tiles(partition, cone, plan);
    } else if (size <= block_elements) {
      by_warps[ceil_div(size, slice_elements)].push_back(cone);
    } else {
      const int parts = parts_for(size, resident_blocks);
      add_slices(partition, cone, block_warps, parts, plan);
      plan.shared_tasks += parts;
      plan.most_parts = std::max(plan.most_parts, parts);
    }
  }
  pack_slices(partition, by_warps, plan);
  for (Tile& tile : plan.tiles) tile.log_lanes = fastest_log_lanes(partition, tile);
  plan.tile_count = std::ssize(plan.tiles);
  return plan;
}

}  // namespace warpsolve::detail::cones
