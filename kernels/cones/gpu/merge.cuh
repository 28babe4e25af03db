// Merging Totals across lanes, warps and blocks, always in the same order.
#pragma once

#include "kernels/cones/gpu/kernel.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cones {

inline constexpr int block_size = block_warps * warp_size;

/// Over each run of `lanes` lanes, a power of two. All lanes take part.
template <class Merged>
__device__ __forceinline__ Merged merge_lanes(Merged totals, int lanes) {
  constexpr int unrolled = Merged::count <= 3 ? 5 : 1;  // Longer ones would bloat the code for little.
#pragma unroll unrolled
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

/// Words travel in pairs, though only each by itself is sure to arrive whole.
__device__ inline void store_pair(void* to, std::uint64_t first, std::uint64_t second) {
  asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(to), "l"(first), "l"(second) : "memory");
}

__device__ inline Pair<std::uint64_t> load_pair(const std::uint64_t* from) {
  Pair<std::uint64_t> pair;
  asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
               : "=l"(pair.first), "=l"(pair.second)
               : "l"(from)
               : "memory");
  return pair;
}

template <class Merged>
__device__ __forceinline__ void post(ExchangeSlot& box, const Merged& totals) {
  const auto word = [&](int k) {
    const auto bits = k < Merged::count ? std::bit_cast<std::uint64_t>(totals[k]) : empty_word;
    return k < Merged::count && bits == empty_word ? bits - 1 : bits;  // One NaN for another.
  };
  for (int k = 0; k < Merged::count; k += 2) store_pair(&box.words[k], word(k), word(k + 1));
}

/// Each lane that has a box waits for its post and empties it. The warp leaves together, since one that has
/// split takes a path through its next shuffles that is many times slower.
template <class Merged>
__device__ __forceinline__ Merged take(ExchangeSlot* box) {
  Merged totals;
  bool waiting = box != nullptr;
  do {
    if (waiting) {
      waiting = false;
      for (int k = 0; k < Merged::count; k += 2) {
        const auto [first, second] = load_pair(&box->words[k]);
        const bool has_second = k + 1 < Merged::count;
        waiting |= first == empty_word || (has_second && second == empty_word);
        totals[k] = std::bit_cast<double>(first);
        if (has_second) totals[k + 1] = std::bit_cast<double>(second);
      }
    }
  } while (__any_sync(cuda::all_lanes, waiting) != 0);
  if (box != nullptr) {
    for (int k = 0; k < Merged::count; k += 2) store_pair(&box->words[k], empty_word, empty_word);
  }
  return totals;
}

/// The block's own totals, merged with those in `count` boxes. The whole block takes part.
template <class Merged>
__device__ __forceinline__ Merged collect(const Merged& own, ExchangeSlot* boxes, int count) {
  Merged totals = cuda::thread_index() == 0 ? own : Merged();
#pragma unroll 1
  for (int first = 0; first < count; first += block_size) {
    const int k = first + cuda::thread_index();
    totals.merge(take<Merged>(k < count ? boxes + k : nullptr));
  }
  return merge_warps(totals);
}

}  // namespace warpsolve::detail::cones
