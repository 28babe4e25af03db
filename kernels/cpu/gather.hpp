// Moving runs of `Width` neighbouring scalars between indexed places and a pack. These are plain loads and
// stores: the gather instructions are no faster, and far slower on many processors.
#pragma once

#include "kernels/cpu/pack.hpp"

namespace warpsolve::detail::cpu {

template <class P, int Width, class T, class Index>
WARPSOLVE_INLINE inline P::V gather(const T* x, const Index* at) {
  using V = P::V;
  constexpr int runs = P::size / Width;
  if constexpr (runs == 1) {
    return P::load(x + at[0]);
  } else if constexpr (sizeof(V) > 16) {
    using Narrow = P::Half;
    return shuffle<P::lanes, lane::from<0>>(gather<Narrow, Width>(x, at),
                                            gather<Narrow, Width>(x, at + runs / 2));
  } else if constexpr (runs == 2) {
    return __builtin_bit_cast(V, Vector<double, 16>{load_as<double>(x + at[0]), load_as<double>(x + at[1])});
  } else {
    return V{x[at[0]], x[at[1]], x[at[2]], x[at[3]]};
  }
}

/// Where runs overlap, the later one wins.
template <class P, int Width, class T, class Index>
WARPSOLVE_INLINE inline void scatter(T* x, const Index* at, typename P::V v) {
  constexpr int runs = P::size / Width;
  if constexpr (runs == 1) {
    store(x + at[0], v);
  } else if constexpr (sizeof v > 16) {
    scatter<typename P::Half, Width>(x, at, P::low_half(v));
    scatter<typename P::Half, Width>(x, at + runs / 2, P::high_half(v));
  } else if constexpr (runs == 2) {
    const auto halves = __builtin_bit_cast(Vector<double, 16>, v);
    store(x + at[0], halves[0]);
    store(x + at[1], halves[1]);
  } else {
    for (int k = 0; k < runs; ++k) x[at[k]] = v[k];
  }
}

/// Adds a pack's scalars in turn, so that places may repeat.
template <class P, class T, class Index>
WARPSOLVE_INLINE inline void add_each(T* x, const Index* at, typename P::V v) {
  if constexpr (P::size == 1) {
    store(x + at[0], P::load(x + at[0]) + v);
  } else if constexpr (sizeof v > 16 || is_complex<T>) {
    add_each<typename P::Half>(x, at, P::low_half(v));
    add_each<typename P::Half>(x, at + P::size / 2, P::high_half(v));
  } else {
    for (int k = 0; k < P::size; ++k) x[at[k]] += v[k];
  }
}

}  // namespace warpsolve::detail::cpu
