// The device side of mail.hpp.
#pragma once

#include "kernels/cuda/mail.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

template <class U>
__device__ void post(Letter<U>* to, U value, unsigned tag) {
  constexpr int count = Letter<U>::word_count;
  unsigned parts[count];
  memcpy(parts, &value, sizeof value);
  const auto word = [&](int k) { return std::uint64_t{tag} << 32U | parts[k]; };
  if constexpr (count == 1) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word(0)));
  } else {
#pragma unroll
    for (int k = 0; k < count; k += 2) {
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to->words + k), "l"(word(k)), "l"(word(k + 1)));
    }
  }
}

template <class U>
__device__ Letter<U> peek(const Letter<U>* from) {
  Letter<U> letter;
  if constexpr (Letter<U>::word_count == 1) {
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(letter.words[0]) : "l"(from));
  } else {
#pragma unroll
    for (int k = 0; k < Letter<U>::word_count; k += 2) {
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(letter.words[k]), "=l"(letter.words[k + 1]) : "l"(from->words + k));
    }
  }
  return letter;
}

/// Waits for the first `count` of Most letters, with all their loads in flight together, and then calls
/// use(k, the value at address(k)) for each in order.
template <int Most, class U, class Address, class Use>
__device__ void receive(int count, unsigned tag, Address address, Use use) {
  Letter<U> letters[Most];
  unsigned missing = count >= Most ? (1U << Most) - 1 : (1U << max(count, 0)) - 1;
  while (missing != 0) {
#pragma unroll
    for (int k = 0; k < Most; ++k) {
      if ((missing >> k & 1U) != 0) letters[k] = peek(address(k));
    }
#pragma unroll
    for (int k = 0; k < Most; ++k) {
      bool arrived = k < count;
      for (const std::uint64_t word : letters[k].words) arrived = arrived && word >> 32U == tag;
      if (arrived) missing &= ~(1U << k);
    }
  }
#pragma unroll
  for (int k = 0; k < Most; ++k) {
    if (k >= count) break;
    unsigned parts[Letter<U>::word_count];
#pragma unroll
    for (int w = 0; w < Letter<U>::word_count; ++w) parts[w] = static_cast<unsigned>(letters[k].words[w]);
    U value;
    memcpy(&value, parts, sizeof value);
    use(k, value);
  }
}

/// Receives every `stride`-th of `count` adjacent letters from `first` on, Batch at a time: use(index, value).
template <int Batch, class U, class Use>
__device__ void receive_strided(const Letter<U>* letters, int first, int count, int stride, unsigned tag, Use use) {
  for (; first < count; first += Batch * stride) {
    receive<Batch, U>(
        ceil_div(count - first, stride), tag, [&](int k) { return letters + first + k * stride; },
        [&](int k, U value) { use(first + k * stride, value); });
  }
}

}  // namespace warpsolve::detail::cuda
