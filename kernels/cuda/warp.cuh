// Loads, atomics and sums across lanes, for all four scalar types.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/search.hpp"
#include "kernels/core/sweep.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail::cuda {

inline constexpr unsigned all_lanes = 0xffffffffU;

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int block_index() { return static_cast<int>(blockIdx.x); }
__device__ inline int block_threads() { return static_cast<int>(blockDim.x); }
__device__ inline int grid_blocks() { return static_cast<int>(gridDim.x); }
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / warp_size); }
__device__ inline std::int64_t grid_thread() { return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline std::int64_t grid_threads() { return std::int64_t{gridDim.x} * blockDim.x; }

/// How many of the warp's earlier lanes are in the mask.
__device__ inline int count_before(unsigned mask) { return __popc(mask & ((1U << lane_index()) - 1)); }

template <class U>
__device__ U* dynamic_shared() {
  extern __shared__ uint4 dynamic_shared_memory[];  // NOLINT(readability-redundant-declaration)
  return reinterpret_cast<U*>(dynamic_shared_memory);
}

/// The same, for a whole warp to call once and keep. The shuffle hides where the address came from; otherwise
/// the compiler saves a register by reading a slow special one again at every use.
template <class U>
__device__ U* kept_dynamic_shared() {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(dynamic_shared<U>()));
  return static_cast<U*>(__cvta_shared_to_generic(__shfl_sync(all_lanes, address, 0)));
}

/// One instruction, where the compiler's own version takes up to three.
__device__ inline bool has_any(unsigned word, unsigned bits) {
  unsigned masked = 0;
  asm("and.b32 %0, %1, %2;" : "=r"(masked) : "r"(word), "r"(bits));
  return masked != 0;
}

/// By the whole warp.
__device__ inline bool any_lane(bool holds) { return __any_sync(all_lanes, holds ? 1 : 0) != 0; }
__device__ inline unsigned lanes_where(bool holds) { return __ballot_sync(all_lanes, holds ? 1 : 0); }

template <class T, class Load>
__device__ T load_as_vector(const T* from, Load load) {
  if constexpr (is_complex<T>) {
    using Pair = std::conditional_t<sizeof(T) == sizeof(float2), float2, double2>;
    const Pair pair = load(reinterpret_cast<const Pair*>(from));
    return {pair.x, pair.y};
  } else {
    return load(from);
  }
}

/// For data that no thread writes during the kernel.
template <class T>
__device__ T load_constant(const T* from) {
  return load_as_vector(from, [](const auto* address) { return __ldg(address); });
}

/// For data that is read once, so that it leaves the caches to the vectors.
template <class T>
__device__ T load_streaming(const T* from) {
  return load_as_vector(from, [](const auto* address) { return __ldcs(address); });
}

/// Asks for `count` elements to be brought into L2. Call it from a whole warp.
template <class U>
__device__ void prefetch(const U* from, int count) {
  const auto begin = reinterpret_cast<std::uintptr_t>(from) / 16 * 16;
  const auto bytes =
      static_cast<unsigned>((reinterpret_cast<std::uintptr_t>(from + count) - begin) / 16 * 16);
#if __CUDA_ARCH__ >= 900
  if (lane_index() == 0 && bytes > 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(begin), "r"(bytes));
#else
  constexpr unsigned fetched = 64;
  for (unsigned at = lane_index() * fetched; at < bytes; at += warp_size * fetched) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(begin + at));
  }
#endif
}

template <class T>
__device__ void atomic_add_parts(T* to, T value) {
  if constexpr (is_complex<T>) {
    atomicAdd(&to->re, value.re);
    atomicAdd(&to->im, value.im);
  } else {
    atomicAdd(to, value);
  }
}

/// `to` is in global memory.
template <class T>
__device__ void atomic_add(T* to, T value) {
#if __CUDA_ARCH__ >= 900
  if constexpr (std::is_same_v<T, Complex<float>>) {
    atomicAdd(reinterpret_cast<float2*>(to), float2{value.re, value.im});
    return;
  }
#endif
  atomic_add_parts(to, value);
}

template <class T, class Move>
__device__ T shuffle_parts(T value, Move move) {
  if constexpr (is_complex<T>) {
    return {move(value.re), move(value.im)};
  } else {
    return move(value);
  }
}
template <class T>
__device__ T shuffle(T value, int lane) {
  return shuffle_parts(value, [=](auto part) { return __shfl_sync(all_lanes, part, lane); });
}
template <class T>
__device__ T shuffle_xor(T value, int mask) {
  return shuffle_parts(value, [=](auto part) { return __shfl_xor_sync(all_lanes, part, mask); });
}
template <class T>
__device__ T shuffle_up(T value, int distance) {
  return shuffle_parts(value, [=](auto part) { return __shfl_up_sync(all_lanes, part, distance); });
}

/// Sums over each run of `lanes` lanes, a power of two. All lanes take part, and all get their run's sum.
template <class T>
__device__ T lanes_sum(T value, int lanes = warp_size) {
#pragma unroll
  for (int mask = 1; mask < warp_size; mask *= 2) {
    if (mask >= lanes) break;
    value += shuffle_xor(value, mask);
  }
  return value;
}

template <class U>
__device__ U warp_max(U value) {
  for (int mask = 1; mask < warp_size; mask *= 2) value = max(value, shuffle_xor(value, mask));
  return value;
}
template <class U>
__device__ U warp_min(U value) {
  return -warp_max(-value);
}

__device__ inline int sum_of_lanes_before(int count) {
  int sum = count;
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const int before = shuffle_up(sum, distance);
    if (lane_index() >= distance) sum += before;
  }
  return sum - count;
}

/// Sums over the lanes that are equal modulo Period.
template <int Period, class T>
__device__ T periodic_sum(T value) {
#pragma unroll
  for (int mask = Period; mask < warp_size; mask *= 2) value += shuffle_xor(value, mask);
  return value;
}

template <std::size_t Count>
__device__ Sums<Count> warp_sums(Sums<Count> sums) {
  for (double& sum : sums) sum = lanes_sum(sum);
  return sums;
}

template <std::size_t Count>
__device__ void add_to(Sums<Count>& sums, const Sums<Count>& more) {
  for (std::size_t k = 0; k < Count; ++k) sums[k] += more[k];
}

template <class T>
__device__ void add_to(T& sum, const T& more) {
  sum += more;
}

/// Every thread takes part and gets the block's sums, added in a fixed order.
template <std::size_t Count>
__device__ Sums<Count> block_sums(Sums<Count> sums) {
  __shared__ Sums<Count> of_warps[warp_size];
  sums = warp_sums(sums);
  __syncthreads();
  if (lane_index() == 0) of_warps[warp_index()] = sums;
  __syncthreads();
  return warp_sums(lane_index() * warp_size < block_threads() ? of_warps[lane_index()] : Sums<Count>{});
}

/// Leaves the block's share of |t|^2 for the column kernel to add up.
__device__ inline void store_block_square(double* squares, double square) {
  const double sum = block_sums(Sums<1>{square})[0];
  if (thread_index() == 0) squares[block_index()] = sum;
}

__device__ inline int lower_bound(const int* sorted, int begin, int end, std::int64_t value) {
  return search(begin, end, [=](int k) { return sorted[k] >= value; });
}

}  // namespace warpsolve::detail::cuda
