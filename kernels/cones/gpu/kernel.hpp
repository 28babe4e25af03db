// The one kernel that each formula has.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <vector>

#include "kernels/cones/formula.hpp"
#include "kernels/cones/gpu/plan.hpp"

namespace warpsolve::detail::cones {

/// Carries Totals from one block to another. It is empty, all bits set, between kernels.
struct alignas(128) ExchangeSlot {
  std::array<std::uint64_t, most_sums> words;
};

/// A Plan in device memory.
struct DevicePlan {
  std::int64_t cone_count;
  std::int64_t tile_count;
  std::int64_t task_count;
  EvenTiles even;
  const Tile* tiles;
  const std::uint8_t* places;
  const Slice* slices;
  ExchangeSlot* part_sums;  ///< One for each shared task, to the cone's first part.
  ExchangeSlot* cone_sums;  ///< And one for the answer.
  ExchangeSlot* tallies;    ///< One for each block.
};

/// How a kernel's blocks come to run.
enum class Start : std::uint8_t {
  plain,
  early,  ///< They may be placed while the kernel before them still runs, which shortens a chain of calls.
  cooperative,  ///< They wait for one another, so all must run at once.
};

struct Grid {
  int blocks = 0;
  Start start = Start::plain;
};

/// Loads the kernels, and gives the largest grid of each that runs at once, in AllFormulas' order.
template <class T>
std::vector<Grid> resident_grids(int multiprocessors);

template <class T>
void launch_formula(int formula, const Pass<T>& pass, const DevicePlan& plan, Grid grid, cudaStream_t stream);

}  // namespace warpsolve::detail::cones
