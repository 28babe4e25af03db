// The device side of exchange.hpp.
#pragma once

#include "kernels/cuda/exchange.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

/// Only single elements are stored whole, so these move 64-bit ones, although registers have 32 bits.
template <int Count>
__device__ void store_words(std::uint32_t (&to)[Count], const std::uint32_t (&words)[Count]) {
  if constexpr (Count == 1) {
    asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(to), "r"(words[0]));
  } else if constexpr (Count == 2) {
    asm volatile("{.reg .b64 a; mov.b64 a, {%1, %2}; st.relaxed.gpu.global.b64 [%0], a;}" ::"l"(to),
                 "r"(words[0]), "r"(words[1]));
  } else {
#pragma unroll
    for (int k = 0; k < Count; k += 4) {
      asm volatile(
          "{.reg .b64 a, b; mov.b64 a, {%1, %2}; mov.b64 b, {%3, %4}; st.relaxed.gpu.global.v2.b64 [%0], {a, "
          "b};}" ::"l"(to + k),
          "r"(words[k]), "r"(words[k + 1]), "r"(words[k + 2]), "r"(words[k + 3]));
    }
  }
}

template <int Count>
__device__ void load_words(const std::uint32_t* from, std::uint32_t (&words)[Count]) {
  if constexpr (Count == 1) {
    asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=r"(words[0]) : "l"(from));
  } else if constexpr (Count == 2) {
    asm volatile("{.reg .b64 a; ld.relaxed.gpu.global.b64 a, [%2]; mov.b64 {%0, %1}, a;}"
                 : "=r"(words[0]), "=r"(words[1])
                 : "l"(from));
  } else {
#pragma unroll
    for (int k = 0; k < Count; k += 4) {
      asm volatile(
          "{.reg .b64 a, b; ld.relaxed.gpu.global.v2.b64 {a, b}, [%4]; mov.b64 {%0, %1}, a; mov.b64 {%2, "
          "%3}, b;}"
          : "=r"(words[k]), "=r"(words[k + 1]), "=r"(words[k + 2]), "=r"(words[k + 3])
          : "l"(from + k));
    }
  }
}

template <class U>
__device__ void seal(TaggedValue<U>& tagged, U value, unsigned tag) {
  std::uint32_t parts[sizeof(U) / 4];
  memcpy(parts, &value, sizeof value);
#pragma unroll
  for (int k = 0; k < TaggedValue<U>::word_count; ++k) tagged.words[k] = k % 2 == 0 ? parts[k / 2] : tag;
}

/// Zero if it is from this round.
template <class U>
__device__ unsigned staleness(const TaggedValue<U>& tagged, unsigned tag) {
  unsigned differences = 0;
#pragma unroll
  for (int k = 1; k < TaggedValue<U>::word_count; k += 2) differences |= tagged.words[k] ^ tag;
  return differences;
}

template <class U>
__device__ U contents(const TaggedValue<U>& tagged) {
  std::uint32_t parts[sizeof(U) / 4];
#pragma unroll
  for (int k = 0; k < TaggedValue<U>::word_count; k += 2) parts[k / 2] = tagged.words[k];
  U value;
  memcpy(&value, parts, sizeof value);
  return value;
}

template <class U>
__device__ void seal(ParityValue<U>& card, U value, unsigned tag) {
  memcpy(card.words, &value, sizeof value);
#pragma unroll
  for (int k = 0; k < ParityValue<U>::word_count; k += 2)
    card.words[k] = (card.words[k] & ~1U) | (tag / ParityValue<U>::slots & 1U);
}

template <class U>
__device__ unsigned staleness(const ParityValue<U>& card, unsigned tag) {
  unsigned differences = 0;
#pragma unroll
  for (int k = 0; k < ParityValue<U>::word_count; k += 2)
    differences |= card.words[k] ^ tag / ParityValue<U>::slots;
  return differences & 1U;
}

template <class U>
__device__ U contents(ParityValue<U> card) {
#pragma unroll
  for (int k = 0; k < ParityValue<U>::word_count; k += 2) card.words[k] &= ~1U;
  U value;
  memcpy(&value, card.words, sizeof value);
  return value;
}

template <template <class> class Message, class U>
__device__ void post(Message<U>* to, U value, unsigned tag) {
  Message<U> item;
  seal(item, value, tag);
  store_words(to->words, item.words);
}

/// Waits for the wanted ones of Most items, with all their loads in flight together. The rest read as zero.
/// The whole warp calls it and leaves together: one that has split takes a far slower path through its next
/// shuffles.
template <int Most, class U, class Wanted, class Address>
__device__ void receive(U (&values)[Most], unsigned tag, Wanted wanted, Address address) {
  std::remove_cvref_t<decltype(*address(0))> items[Most];
#pragma unroll
  for (int k = 0; k < Most; ++k) {
    seal(items[k], U{}, tag);
    if (wanted(k)) load_words(address(k)->words, items[k].words);
  }
  while (true) {
    unsigned any_stale = 0;
#pragma unroll
    for (int k = 0; k < Most; ++k) any_stale |= staleness(items[k], tag);
    if (!any_lane(any_stale != 0)) break;
#pragma unroll
    for (int k = 0; k < Most; ++k) {
      if (staleness(items[k], tag) != 0) load_words(address(k)->words, items[k].words);
    }
  }
#pragma unroll
  for (int k = 0; k < Most; ++k) values[k] = contents(items[k]);
}

/// By the whole warp. The sum, in a fixed order, of the items at first[0], first[stride] and so on below
/// first[end].
template <int Batch, template <class> class Message, class U>
__device__ U receive_sum(const Message<U>* first, int end, int stride, unsigned tag) {
  U sum{};
#pragma unroll 1
  for (; any_lane(end > 0); end -= Batch * stride, first += Batch * stride) {
    U values[Batch];
    receive(values, tag, [&](int k) { return k * stride < end; }, [&](int k) { return first + k * stride; });
#pragma unroll
    for (const U& value : values) add_to(sum, value);
  }
  return sum;
}

}  // namespace warpsolve::detail::cuda
