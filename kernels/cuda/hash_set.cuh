#pragma once

#include <climits>

#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

/// A set of integers that many threads fill at once. It takes no more once it holds over `limit`, so it needs
/// a slot beyond that for each thread.
struct HashSet {
  static constexpr int vacant = INT_MIN;

  int* slots;
  int slot_count;
  int* size;
  int limit;

  /// By a whole block.
  __device__ void clear() const {
    __syncthreads();
    for (int k = thread_index(); k < slot_count; k += block_threads()) slots[k] = vacant;
    if (thread_index() == 0) *size = 0;
    __syncthreads();
  }

  /// Returns false if the set is over its limit.
  [[nodiscard]] __device__ bool insert(int key) const {
    constexpr unsigned golden_ratio = 0x9e3779b9U;
    auto at = static_cast<int>(__umulhi(static_cast<unsigned>(key) * golden_ratio, slot_count));
    while (true) {
      int seen = read(slots + at);
      if (seen == vacant) {
        if (read(size) > limit) return false;
        seen = atomicCAS(slots + at, vacant, key);
        if (seen == vacant) return atomicAdd(size, 1) < limit;
      }
      if (seen == key) return true;
      at = at + 1 == slot_count ? 0 : at + 1;
    }
  }

  /// The size once the whole block has finished inserting.
  [[nodiscard]] __device__ int settled_size() const {
    __syncthreads();
    const int settled = *size;
    __syncthreads();
    return settled;
  }

 private:
  static __device__ int read(int* place) { return atomicOr(place, 0); }
};

}  // namespace warpsolve::detail::cuda
