// Which GPU threads get which cones. Plain C++, so that it is tested with no GPU.
//
// Short cones are packed into tiles: a warp copies a tile to shared memory and gives each cone 1 to 32 lanes.
// A longer cone is cut into slices, one to a warp, and so takes part of a block, a block or several blocks.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cones/partition.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail::cones {

inline constexpr int block_warps = 8;
/// Eight loads in flight from each lane are enough to fill the memory's pipeline.
inline constexpr int tile_elements = 8 * warp_size;
/// What a warp holds in registers while it waits for its cone's sums. More than this is read twice.
inline constexpr int slice_elements = 16 * warp_size;

struct alignas(16) Tile {
  std::int64_t begin = 0;
  std::int64_t first_cone = 0;
  int length = 0;
  int cones = 0;
  int log_lanes = 0;  ///< Each cone has 2^log_lanes lanes.
};

/// Tiles that need no table, of cones that are all short and of one size.
struct EvenTiles {
  int cone_size = 0;  ///< 0 if there are none.
  int cones_per_tile = 0;
  int log_lanes = 0;
};

struct alignas(16) Slice {
  std::int64_t cone = 0;
  std::int64_t head = 0;
  std::int64_t begin = 0;  ///< The head itself, in a cone's first slice.
  int length = 0;          ///< 0 for an idle warp.
  int first_warp : 4 = 0;  ///< The block's warps that share the cone.
  int warps : 5 = 1;
  int part : 11 = 0;  ///< This block's place among the `parts` consecutive ones that share the cone.
  int parts : 12 = 1;
};

struct Plan {
  std::int64_t tile_count = 0;
  EvenTiles even{};
  std::vector<Tile> tiles{};
  std::vector<std::uint8_t> places{};  ///< Where each cone starts within its tile.
  std::vector<Slice> slices{};         ///< block_warps to a task; a block does one task at a time.
  std::int64_t shared_tasks = 0;       ///< The tasks of cones that one block cannot hold, which come first.
  int most_parts = 1;                  ///< This many blocks must run at once.
};

/// `resident_blocks` are certain to run at once.
Plan make_plan(const Partition& partition, int resident_blocks);

}  // namespace warpsolve::detail::cones
