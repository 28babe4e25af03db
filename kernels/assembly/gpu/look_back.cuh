// A running total across the blocks of one launch: Merrill and Garland's decoupled look-back.
#pragma once

#include "kernels/assembly/gpu/loops.cuh"

namespace warpsolve::detail::assembly {

using Word = unsigned long long;

/// The sum of the counts of the blocks before this one, by a whole warp. `words` has a zero for each block.
/// Like CUB's scan, it relies on blocks starting in order.
__device__ inline std::int64_t sum_of_blocks_before(volatile Word* words, int count) {
  // A block's word becomes a sum above one of these marks.
  constexpr Word counts_itself = 1;
  constexpr Word counts_all_so_far = 2;
  constexpr unsigned mark_bits = 2;

  const int lane = cuda::lane_index();
  const int block = cuda::block_index();
  if (lane == 0) words[block] = (static_cast<Word>(count) << mark_bits) + counts_itself;
  Word before = 0;
  for (int nearest = block - 1;;) {
    Word word = counts_all_so_far;
    if (nearest >= lane) word = words[nearest - lane];
    const unsigned complete = cuda::lanes_where((word & counts_all_so_far) != 0);
    const bool needed = cuda::count_before(complete) == 0;
    if (cuda::any_lane(needed && word == 0)) continue;
    before += needed ? word >> mark_bits : 0;
    if (complete != 0) break;
    nearest -= warp_size;
  }
  before = cuda::lanes_sum(before);
  if (lane == 0) words[block] = ((before + count) << mark_bits) + counts_all_so_far;
  return static_cast<std::int64_t>(before);
}

}  // namespace warpsolve::detail::assembly
