// A vector register's worth of scalars, on the compilers' vector extensions. Complex numbers keep their
// interleaved order, so that vectors need no conversion.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "kernels/core/arithmetic.hpp"
#include "kernels/cpu/simd.hpp"

namespace warpsolve::detail::cpu {

template <class R, int Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = R;
};
template <class R, int Bytes>
using Vector = VectorOf<R, Bytes>::Type;

template <class V>
WARPSOLVE_INLINE inline V load_as(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
WARPSOLVE_INLINE inline void store(void* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

/// `Count` lanes, of which lane k is lane Canonical(k) of a followed by b.
template <std::size_t Count, auto Canonical, class V>
WARPSOLVE_INLINE inline auto shuffle(V a, V b) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) WARPSOLVE_INLINE {
    return __builtin_shufflevector(a, b, Canonical(K)...);
  }(std::make_index_sequence<Count>{});
}

/// Sources for shuffle().
namespace lane {
template <std::size_t First>
constexpr std::size_t from(std::size_t k) {
  return First + k;
}
constexpr std::size_t partner(std::size_t k) { return k ^ 1U; }
constexpr std::size_t even(std::size_t k) { return k - k % 2; }
constexpr std::size_t halved(std::size_t k) { return k / 2; }
constexpr std::size_t odd(std::size_t k) { return k | 1U; }
template <std::size_t Lanes>
constexpr std::size_t alternate(std::size_t k) {
  return k + k % 2 * Lanes;
}
template <std::size_t Lanes>
constexpr std::size_t interleaved(std::size_t k) {
  return k / 2 + k % 2 * Lanes;
}
}  // namespace lane

template <class T, int Bytes>
struct Pack {
  using Real = RealOf<T>;
  using V = Vector<Real, Bytes>;
  using Half = Pack<T, Bytes / 2>;
  static constexpr int size = Bytes / sizeof(T);
  static constexpr std::size_t lanes = Bytes / sizeof(Real);

  WARPSOLVE_INLINE static V load(const T* from) { return load_as<V>(from); }
  /// One real number for each scalar, in both its parts.
  WARPSOLVE_INLINE static V load_factors(const Real* from) {
    if constexpr (is_complex<T>) {
      const auto factors = load_as<Vector<Real, Bytes / 2>>(from);
      return shuffle<lanes, lane::halved>(factors, factors);
    } else {
      return load(from);
    }
  }
  /// Complex scalars from their real parts.
  WARPSOLVE_INLINE static V load_reals(const Real* from) {
    if constexpr (size == 1) {
      return V{*from, 0};
    } else {
      const auto reals = load_as<Vector<Real, Bytes / 2>>(from);
      return shuffle<lanes, lane::interleaved<lanes / 2>>(reals, decltype(reals){});
    }
  }
  WARPSOLVE_INLINE static V swap_parts(V v) { return shuffle<lanes, lane::partner>(v, v); }
  WARPSOLVE_INLINE static V real_parts(V v) { return shuffle<lanes, lane::even>(v, v); }
  WARPSOLVE_INLINE static V imaginary_parts(V v) { return shuffle<lanes, lane::odd>(v, v); }
  /// 1, -1, 1, -1, ...
  WARPSOLVE_INLINE static V signs() { return shuffle<lanes, lane::alternate<lanes>>(V{} + 1, V{} - 1); }
  WARPSOLVE_INLINE static auto low_half(V v) { return shuffle<lanes / 2, lane::from<0>>(v, v); }
  WARPSOLVE_INLINE static auto high_half(V v) { return shuffle<lanes / 2, lane::from<lanes / 2>>(v, v); }

  /// The sum of the scalars in v.
  WARPSOLVE_INLINE static T sum(V v) {
    if constexpr (Bytes > 16) {
      return Half::sum(low_half(v) + high_half(v));
    } else if constexpr (size == 1) {
      return {v[0], v[1]};
    } else if constexpr (lanes == 2) {
      return v[0] + v[1];
    } else {
      const V folded = v + __builtin_shufflevector(v, v, 2, 3, 2, 3);
      return is_complex<T> ? make_scalar<T>(folded[0], folded[1]) : make_scalar<T>(folded[0] + folded[1], 0);
    }
  }

  /// sum + a b, or sum + conj(a) b, element by element.
  template <bool Conjugate>
  WARPSOLVE_INLINE static V multiply_add(V a, V b, V sum) {
    if constexpr (is_complex<T>) {
      const V turned = signs() * swap_parts(b);  // -i b
      sum += real_parts(a) * b;
      return Conjugate ? sum + imaginary_parts(a) * turned : sum - imaginary_parts(a) * turned;
    } else {
      return sum + a * b;
    }
  }

  /// A running sum of products a x, which leaves the mixing of real and imaginary parts to the end.
  class Dot {
   public:
    WARPSOLVE_INLINE void add(V a, V x) {
      straight_ += a * x;
      if constexpr (is_complex<T>) crossed_ += a * swap_parts(x);
    }
    [[nodiscard]] WARPSOLVE_INLINE T total() const {
      if constexpr (is_complex<T>) {
        const V re = straight_ - swap_parts(straight_);
        const V im = crossed_ + swap_parts(crossed_);
        return sum(shuffle<lanes, lane::alternate<lanes>>(re, im));
      } else {
        return sum(straight_);
      }
    }

   private:
    V straight_{};
    V crossed_{};
  };

  /// sum + conj(a) t. In a loop, the compiler spreads t over its registers beforehand.
  WARPSOLVE_INLINE static V add_conjugate_product(V a, T t, V sum) {
    if constexpr (is_complex<T>) {
      return sum + swap_parts(a) * t.im + a * (signs() * t.re);
    } else {
      return sum + a * t;
    }
  }
};

}  // namespace warpsolve::detail::cpu
