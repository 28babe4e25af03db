#pragma once

#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

/// By a whole block. A bitonic network whose comparisons all ascend, so that it takes any count.
template <class Key>
__device__ void block_sort(Key* keys, int count) {
  __syncthreads();
  for (int span = 2; span < 2 * count; span *= 2) {
    for (int mask = span - 1, half = span / 2; half > 0; half /= 2, mask = half) {
      for (int low = thread_index(); low < count; low += block_threads()) {
        const int high = low ^ mask;
        if (high <= low || high >= count || keys[low] <= keys[high]) continue;
        const Key key = keys[low];
        keys[low] = keys[high];
        keys[high] = key;
      }
      __syncthreads();
    }
  }
}

}  // namespace warpsolve::detail::cuda
