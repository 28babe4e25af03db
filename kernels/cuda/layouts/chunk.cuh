// A chunk is a run of entries for one warp, a few in a row to each lane. Flags cut it into segments.
#pragma once

#include <type_traits>

#include "kernels/cuda/warp.cuh"
#include "kernels/plan/strip_shape.hpp"

namespace warpsolve::detail::cuda {

template <int Count, class U>
__device__ void load_lane(const U* chunk, U (&to)[Count]) {
  constexpr int per_load = elements_per_load(sizeof(U), Count);
  using Bytes = std::conditional_t<per_load * sizeof(U) == sizeof(uint4), uint4, uint2>;
#pragma unroll
  for (int k = 0; k < Count; k += per_load) {
    const Bytes bytes =
        __ldcs(reinterpret_cast<const Bytes*>(chunk + place_in_chunk(per_load, lane_index(), k)));
    memcpy(to + k, &bytes, sizeof bytes);
  }
}

/// The sum of the tails that earlier lanes leave to this one: back to, and with, the last that ended a
/// segment.
template <class T>
__device__ T carried_in(T tail, bool ended_one) {
  const unsigned ends_so_far = lanes_where(ended_one) & (all_lanes >> (warp_size - 1 - lane_index()));
  const int reach = lane_index() - (warp_size - 1 - __clz(static_cast<int>(ends_so_far | 1U)));
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T before = shuffle_up(tail, distance);
    if (distance <= reach) tail += before;
  }
  const T carried = shuffle_up(tail, 1);
  return lane_index() > 0 ? carried : T{};
}

/// By the whole warp. `sums` is where the first segment that this lane ends goes.
template <class T, int Count, class Ends>
__device__ void store_segment_sums(const T (&terms)[Count], Ends ends_segment, T* sums) {
  T tail{};
  bool ended_one = false;
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    tail = ends_segment(k) ? T{} : tail + terms[k];
    ended_one = ended_one || ends_segment(k);
  }
  T sum = carried_in(tail, ended_one);
  int segment = 0;
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    sum += terms[k];
    if (ends_segment(k)) {
      sums[segment++] = sum;
      sum = T{};
    }
  }
}

}  // namespace warpsolve::detail::cuda
