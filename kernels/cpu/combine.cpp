#include "kernels/cpu/combine.hpp"

#include <algorithm>

#include "kernels/cpu/pack.hpp"

namespace warpsolve::detail::cpu {
namespace {

/// A running sum of the products of two packs' real numbers, in double.
template <int Bytes>
class WideDot {
 public:
  template <class V>
  WARPSOLVE_INLINE void add(V a, V b) {
    using Widened = Vector<double, Bytes / sizeof(a[0]) * sizeof(double)>;
    const auto u = __builtin_convertvector(a, Widened);
    const auto v = __builtin_convertvector(b, Widened);
    if constexpr (sizeof u == Bytes) {
      sums_ += u * v;
    } else {
      using Twice = Pack<double, 2 * Bytes>;
      sums_ += Twice::low_half(u) * Twice::low_half(v) + Twice::high_half(u) * Twice::high_half(v);
    }
  }
  [[nodiscard]] WARPSOLVE_INLINE double total() const { return Pack<double, Bytes>::sum(sums_); }

 private:
  Vector<double, Bytes> sums_{};
};

template <int Bytes, class T>
WARPSOLVE_INLINE inline double combine_in_packs(SweepScalars<T> scalars, const T* y, std::int64_t count,
                                                T* t) {
  using P = Pack<T, Bytes>;
  WideDot<Bytes> squares;
  std::int64_t i = 0;
  for (; i + P::size <= count; i += P::size) {
    auto v = scalars.alpha * P::load(t + i);
    if (y != nullptr) v += scalars.beta * P::load(y + i);
    store(t + i, v);
    squares.add(v, v);
  }
  double total = squares.total();
  for (; i < count; ++i) {
    t[i] = combine(scalars, t[i], y != nullptr ? y[i] : T{});
    total += squared_magnitude(t[i]);
  }
  return total;
}

template <int Bytes, class T>
WARPSOLVE_INLINE inline double weigh(const RealOf<T>* w, std::int64_t count, T* t) {
  using P = Pack<T, Bytes>;
  WideDot<Bytes> squares;
  std::int64_t i = 0;
  for (; i + P::size <= count; i += P::size) {
    const auto v = P::load(t + i);
    const auto weighted = P::load_factors(w + i) * v;
    store(t + i, weighted);
    squares.add(v, weighted);
  }
  double total = squares.total();
  for (; i < count; ++i) {
    const T weighted = w[i] * t[i];
    total += real_dot(t[i], weighted);
    t[i] = weighted;
  }
  return total;
}

}  // namespace

template <class T>
double combine_rows(const RowOperation<T>& operation, std::int64_t first_row, std::int64_t count, T* t,
                    Simd simd) {
  const RowOperation<T> rows = operation.from_row(first_row);
  return run_with(simd, [&]<int Bytes>() WARPSOLVE_INLINE {
    const double square = combine_in_packs<Bytes>(*rows.scalars, rows.y, count, t);
    if (rows.t != nullptr) std::copy_n(t, count, rows.t);
    return rows.w != nullptr ? weigh<Bytes>(rows.w, count, t) : square;
  });
}

#define WARPSOLVE_INSTANTIATE(T) \
  template double combine_rows(const RowOperation<T>&, std::int64_t, std::int64_t, T*, Simd);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
