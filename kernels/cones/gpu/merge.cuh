// Merging Totals across lanes, warps and blocks, always in the same order.
#pragma once

#include "kernels/cones/gpu/kernel.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cones {

inline constexpr int block_size = block_warps * warp_size;

/// Over each run of `lanes` lanes, a power of two. All lanes take part.
template <class Merged>
__device__ __forceinline__ Merged merge_lanes(Merged totals, int lanes) {
#pragma unroll(Merged::count <= 3 ? 5 : 1)
  for (int mask = 1; mask < warp_size; mask *= 2) {
    if (mask >= lanes) break;
    Merged other;
    for (int k = 0; k < Merged::count; ++k) other[k] = cuda::shuffle_xor(totals[k], mask);
    totals.merge(other);
  }
  return totals;
}

/// Over a run of warps. The whole block takes part.
template <class Merged>
__device__ __forceinline__ Merged merge_warps(Merged totals, int first_warp = 0, int warps = block_warps) {
  __shared__ double of_warps[Merged::count][block_warps];
  totals = merge_lanes(totals, warp_size);
  __syncthreads();
  if (cuda::lane_index() == 0) {
    for (int k = 0; k < Merged::count; ++k) of_warps[k][cuda::warp_index()] = totals[k];
  }
  __syncthreads();
  Merged one;
  if (const int warp = cuda::lane_index() % block_warps; warp < warps) {
    for (int k = 0; k < Merged::count; ++k) one[k] = of_warps[k][first_warp + warp];
  }
  return merge_lanes(one, block_warps);
}

// Each word is its own flag, which saves the fence and the counter, a trip to L2 each.
inline constexpr std::uint64_t empty_word = ~std::uint64_t{0};

__device__ inline void store_relaxed(std::uint64_t& place, std::uint64_t word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(&place), "l"(word) : "memory");
}

__device__ inline std::uint64_t load_relaxed(const std::uint64_t& place) {
  std::uint64_t word = 0;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(&place) : "memory");
  return word;
}

template <class Merged>
__device__ __forceinline__ void post(Mailbox& box, const Merged& totals) {
  for (int k = 0; k < Merged::count; ++k) {
    const auto word = std::bit_cast<std::uint64_t>(totals[k]);
    store_relaxed(box.words[k], word == empty_word ? word - 1 : word);  // One NaN for another.
  }
}

/// Waits for the post, and leaves the box empty.
template <class Merged>
__device__ __forceinline__ Merged take(Mailbox& box) {
  Merged totals;
  for (bool complete = false; !complete;) {
    complete = true;
    for (int k = 0; k < Merged::count; ++k) {
      const std::uint64_t word = load_relaxed(box.words[k]);
      complete &= word != empty_word;
      totals[k] = std::bit_cast<double>(word);
    }
  }
  for (int k = 0; k < Merged::count; ++k) store_relaxed(box.words[k], empty_word);
  return totals;
}

/// The block's own totals, merged with those in `count` boxes. The whole block takes part.
template <class Merged>
__device__ __forceinline__ Merged collect(const Merged& own, Mailbox* boxes, int count) {
  Merged totals = cuda::thread_index() == 0 ? own : Merged();
#pragma unroll 1
  for (int k = cuda::thread_index(); k < count; k += block_size) totals.merge(take<Merged>(boxes[k]));
  return merge_warps(totals);
}

}  // namespace warpsolve::detail::cones
