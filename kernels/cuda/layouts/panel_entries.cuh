// One thread's part of a panel's tile, in registers.
#pragma once

#include <type_traits>

#include "kernels/cuda/codebook.cuh"
#include "kernels/plan/panel_shape.hpp"

namespace warpsolve::detail::cuda {

template <class T>
__device__ void add_atomically(T* to, T value, T t) {
  if (!is_zero(value)) atomic_add_parts(to, multiply_add(conjugate(value), t, T{}));
}

/// One thread's entries of a tile with Steps or Steps - 1 steps. Padding is a contested zero.
template <class T, class Stored, int Steps>
class PanelEntries {
 public:
  __device__ PanelEntries(const PanelTile& tile, const std::uint32_t* words, const Stored* values,
                          int threads)
      : has_last_(tile.steps == Steps) {
#pragma unroll
    for (int k = 0; k < Steps / 2; ++k) words_[k] = __ldcs(words + k * threads);
#pragma unroll
    for (int step = 0; step < Steps; ++step)
      stored_[step] = load_streaming(values + (has(step) ? step : 0) * threads);
  }

  /// It may wait for the loads, so others go first.
  __device__ void unpack(const Codebook<T>& codebook) {
#pragma unroll
    for (int step = 0; step < Steps; ++step) values_[step] = decode(stored_[step], codebook);
  }

  [[nodiscard]] __device__ T dot(const T* x) const {
    T sum{};
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
      if (has(step)) sum = multiply_add(values_[step], x[place(step)], sum);
    }
    return sum;
  }

  /// By the whole block. Contests mostly fall in the last steps; it returns the earlier ones, and leaves them
  /// out.
  [[nodiscard]] __device__ unsigned add_to(T* g, T t, unsigned contested_steps) const {
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
      if (!has(step)) break;
      T* const to = g + place(step);
      __syncthreads();
      const T sum = multiply_add(conjugate(values_[step]), t, is_contested(step) ? T{} : *to);
      if (!is_contested(step)) *to = sum;
    }
    if (contested_steps == 0) return 0;
    __syncthreads();
    constexpr int early = Steps > 3 ? Steps - 3 : 0;
#pragma unroll
    for (int step = early; step < Steps; ++step) {
      if (has(step) && is_contested(step)) add_atomically(g + place(step), values_[step], t);
    }
    return contested_steps & ((1U << early) - 1);
  }

 private:
  [[nodiscard]] __device__ bool has(int step) const { return step + 1 < Steps || has_last_; }
  [[nodiscard]] __device__ unsigned place(int step) const {
    return (words_[step / 2] >> (step % 2 * 16)) & (contested - 1);
  }
  [[nodiscard]] __device__ bool is_contested(int step) const {
    return has_any(words_[step / 2], contested << (step % 2 * 16));
  }

  bool has_last_;
  std::uint32_t words_[Steps / 2];
  Stored stored_[Steps];
  T values_[Steps];
};

/// Early contests are rare, so their steps are simply read again.
template <int Threads, class T, class Stored>
__device__ void add_contested(unsigned steps, const std::uint32_t* words, const Stored* values,
                              const Codebook<T>& codebook, T* g, T t) {
  for (; steps != 0; steps &= steps - 1) {
    const int step = __ffs(static_cast<int>(steps)) - 1;
    const unsigned code = __ldcs(words + step / 2 * Threads) >> (step % 2 * 16);
    const T value = decode(load_streaming(values + step * Threads), codebook);
    if ((code & contested) != 0) add_atomically(g + (code & (contested - 1)), value, t);
  }
}

/// Calls use(std::integral_constant) with the even number in [Low, High] that `steps` rounds up to. Code for
/// a known count has half the instructions of code that tests at each step.
template <int Low, int High, class Use>
__device__ void with_even_steps(int steps, Use use) {
  if constexpr (Low == High) {
    use(std::integral_constant<int, Low>());
  } else if (constexpr int middle = (Low + High) / 4 * 2; steps <= middle) {
    with_even_steps<Low, middle>(steps, use);
  } else {
    with_even_steps<middle + 2, High>(steps, use);
  }
}

}  // namespace warpsolve::detail::cuda
