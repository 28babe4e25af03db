// How a warp holds a slice of 32 elements of interleaved vectors. A thread has 16 bytes of an element, which
// is a pack of systems, and Threads threads have all of it; so the warp takes the slice in Threads turns. In
// one turn each system's elements fill a 32-byte sector of its own vector, and no transpose is needed.
#pragma once

#include <type_traits>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/many/interleaved.hpp"

namespace warpsolve::detail::cuda {

template <class T>
struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T systems[size];
};

template <class T>
__device__ Pack<T> load_pack(const Pack<T>* from) {
  return __builtin_bit_cast(Pack<T>, __ldg(reinterpret_cast<const uint4*>(from)));
}

/// Leaves the caches to the gathers.
template <class U>
__device__ void store_streaming([[maybe_unused]] U* to, [[maybe_unused]] U value) {
#ifdef __CUDA_ARCH__  // Clang has no __stcs.
  using Bits = std::conditional_t<sizeof(U) == 4, unsigned, std::conditional_t<sizeof(U) == 8, uint2, uint4>>;
  __stcs(reinterpret_cast<Bits*>(to), __builtin_bit_cast(Bits, value));
#endif
}

template <int Threads>
__device__ int place_in_element() {
  return lane_index() % Threads;
}
template <int Threads>
__device__ int element_in_slice(int turn) {
  return turn * (warp_size / Threads) + lane_index() / Threads;
}

/// Calls use(std::integral_constant) with the threads to an element for that width.
template <class T, int Threads = 2, class Use>
void with_threads_per_element(int width, Use use) {
  if constexpr (Threads * Pack<T>::size < most_systems) {
    if (Threads * Pack<T>::size < width) return with_threads_per_element<T, 2 * Threads>(width, use);
  }
  use(std::integral_constant<int, Threads>());
}

/// Applies an Epilogue to slices. The whole block makes it, and calls store_squares().
template <class T, int Threads>
class Finisher {
 public:
  __device__ explicit Finisher(const Epilogue<T>& epilogue) : epilogue_(epilogue) {
    bool live = false;
    if (const int k = thread_index(); k < most_systems) {
      const RowOperation<T>& operation = epilogue.systems.operations[k];
      live = k < epilogue.systems.count && !*operation.done();
      systems()[k] = live ? System{operation.y, operation.t, operation.read_scalars()} : System{};
    }
    all_done_ = __syncthreads_or(live ? 1 : 0) == 0;
  }

  [[nodiscard]] __device__ bool all_done() const { return all_done_; }

  __device__ void finish(std::int64_t first_row, int rows, Pack<T> (&sums)[Threads]) {
    if (epilogue_.combines) combine_with_y(first_row, rows, sums);
    const RowOperation<T>& shared = epilogue_.systems.operations[0];
#pragma unroll
    for (int turn = 0; turn < Threads; ++turn) {
      const std::int64_t row = first_row + element_in_slice<Threads>(turn);
      if (row >= rows) break;
      const RealOf<T> weight = shared.w_at(row);
#pragma unroll
      for (int k = 0; k < Pack<T>::size; ++k) {
        T& t = sums[turn].systems[k];
        if (T* const to = my_system(k).t; to != nullptr) store_streaming(to + row, t);
        if (epilogue_.squares != nullptr) squares_[k] += weight * squared_magnitude(t);
        t = weight * t;
      }
      if (epilogue_.interleaved != nullptr) {
        Pack<T>* const to =
            reinterpret_cast<Pack<T>*>(epilogue_.interleaved) + row * Threads + place_in_element<Threads>();
        store_streaming(to, sums[turn]);
      }
    }
  }

  __device__ void store_squares() const {
    if (epilogue_.squares == nullptr) return;
    __shared__ double of_warps[warp_size][most_systems];
#pragma unroll
    for (int k = 0; k < Pack<T>::size; ++k) {
      const double sum = periodic_sum<Threads>(squares_[k]);
      if (lane_index() < Threads) of_warps[warp_index()][lane_index() * Pack<T>::size + k] = sum;
    }
    __syncthreads();
    if (thread_index() >= epilogue_.systems.count) return;
    double sum = 0;
    for (int warp = 0; warp < block_threads() / warp_size; ++warp) sum += of_warps[warp][thread_index()];
    epilogue_.squares[thread_index() * most_blocks + block_index()] = sum;
  }

 private:
  /// With null vectors if it is unused or done.
  struct System {
    const T* y;
    T* t;
    SweepScalars<T> scalars;
  };

  /// In shared memory, which leaves the registers to the products.
  static __device__ System* systems() {
    __shared__ alignas(System) char bytes[most_systems * sizeof(System)];
    return reinterpret_cast<System*>(bytes);
  }
  static __device__ const System& my_system(int k) {
    return systems()[place_in_element<Threads>() * Pack<T>::size + k];
  }

  /// Apart from the stores, which may be to y, so that these loads are in flight together.
  __device__ void combine_with_y(std::int64_t first_row, int rows, Pack<T> (&sums)[Threads]) const {
#pragma unroll
    for (int k = 0; k < Pack<T>::size; ++k) {
      const System system = my_system(k);
#pragma unroll
      for (int turn = 0; turn < Threads; ++turn) {
        const std::int64_t row = first_row + element_in_slice<Threads>(turn);
        const T y = system.y != nullptr && row < rows ? load_streaming(system.y + row) : T{};
        sums[turn].systems[k] = combine(system.scalars, sums[turn].systems[k], y);
      }
    }
  }

  const Epilogue<T>& epilogue_;
  bool all_done_;
  double squares_[Pack<T>::size]{};
};

}  // namespace warpsolve::detail::cuda
