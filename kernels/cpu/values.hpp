// A format keeps its values as `Stored`, which is T or, where a complex matrix is real, the real part alone.
// The arithmetic is the same, so no result depends on it. A table of few values would cost the CPU more than
// it saves.
#pragma once

#include <type_traits>

#include "kernels/cpu/pack.hpp"

namespace warpsolve::detail::cpu {

template <class P, class Stored>
WARPSOLVE_INLINE inline P::V load_values(const Stored* from) {
  if constexpr (sizeof(Stored) * P::size == sizeof(typename P::V)) {
    return P::load(from);
  } else {
    return P::load_reals(from);
  }
}

/// Returns use(Stored{}).
template <class T, class Use>
auto with_values_as(bool real, Use use) {
  return real ? use(RealOf<T>{}) : use(T{});
}

}  // namespace warpsolve::detail::cpu
