#include "kernels/cpu/combine.hpp"

#include <algorithm>

#include "kernels/cpu/pack.hpp"

namespace warpsolve::detail::cpu {
namespace {

template <int Bytes, class T>
WARPSOLVE_INLINE inline double combine_in_packs(SweepScalars<T> scalars, const T* y, std::int64_t count,
                                                T* t) {
  using P = Pack<T, Bytes>;
  using Squares = Pack<double, Bytes>;
  using Widened = Vector<double, P::lanes * sizeof(double)>;
  typename Squares::V squares{};
  std::int64_t i = 0;
  for (; i + P::size <= count; i += P::size) {
    auto v = scalars.alpha * P::load(t + i);
    if (y != nullptr) v += scalars.beta * P::load(y + i);
    store(t + i, v);
    const auto wide = __builtin_convertvector(v, Widened);
    if constexpr (sizeof wide == Bytes) {
      squares += wide * wide;
    } else {
      const auto low = Pack<double, 2 * Bytes>::low_half(wide);
      const auto high = Pack<double, 2 * Bytes>::high_half(wide);
      squares += low * low + high * high;
    }
  }
  double total = Squares::sum(squares);
  for (; i < count; ++i) {
    t[i] = combine(scalars, t[i], y != nullptr ? y[i] : T{});
    total += squared_magnitude(t[i]);
  }
  return total;
}

template <class T>
WARPSOLVE_INLINE inline double weigh(const RealOf<T>* w, std::int64_t count, T* t) {
  double square = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const T weighted = w[i] * t[i];
    square += real_dot(t[i], weighted);
    t[i] = weighted;
  }
  return square;
}

}  // namespace

template <class T>
double combine_rows(const RowOperation<T>& operation, std::int64_t first_row, std::int64_t count, T* t,
                    Simd simd) {
  const RowOperation<T> rows = operation.from_row(first_row);
  return run_with(simd, [&]<int Bytes>() WARPSOLVE_INLINE {
    const double square = combine_in_packs<Bytes>(*rows.scalars, rows.y, count, t);
    if (rows.t != nullptr) std::copy_n(t, count, rows.t);
    return rows.w != nullptr ? weigh(rows.w, count, t) : square;
  });
}

#define WARPSOLVE_INSTANTIATE(T) \
  template double combine_rows(const RowOperation<T>&, std::int64_t, std::int64_t, T*, Simd);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
