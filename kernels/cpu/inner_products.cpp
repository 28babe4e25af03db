// A task takes its elements a tile at a time: the two vectors' tiles stay in the first-level cache while the
// basis streams past. A tile is summed in the working precision, and the tiles in double.
#include "kernels/cpu/inner_products.hpp"

#include <algorithm>
#include <array>

namespace warpsolve::detail::cpu {
namespace {

constexpr std::int64_t tile_reals = 1024;
/// Independent sums, whose number does not depend on the width of the processor's vectors.
constexpr int lanes = 16;

/// Of two runs of reals.
template <class Real>
WARPSOLVE_INLINE inline double dot(const Real* a, const Real* b, std::int64_t count) {
  std::array<Real, lanes> sums{};
  const std::int64_t whole = count / lanes * lanes;
  for (std::int64_t first = 0; first < whole; first += lanes) {
#pragma GCC unroll 1
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += a[first + lane] * b[first + lane];
  }
  double total = 0;
  for (std::int64_t k = whole; k < count; ++k) total += a[k] * b[k];
  for (const Real sum : sums) total += sum;
  return total;
}

/// A tile of one vector. The imaginary part of <a, b> is the real dot product of a and -i b.
template <class T>
struct Tile {
  using Real = RealOf<T>;
  static constexpr std::int64_t parts = is_complex<T> ? 2 : 1;
  static constexpr std::int64_t length = tile_reals / parts;

  std::array<T, length> plain;
  std::array<T, is_complex<T> ? length : 0> turned;

  WARPSOLVE_INLINE void fill(const T* from, Real scale, Real factor, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      plain[i] = factor * (scale * from[i]);
      if constexpr (is_complex<T>) turned[i] = {plain[i].im, -plain[i].re};
    }
  }
  WARPSOLVE_INLINE WideOf<T> inner_product(const T* a, std::int64_t count) const {
    const auto with = [&](const T* b) WARPSOLVE_INLINE {
      return dot(reinterpret_cast<const Real*>(a), reinterpret_cast<const Real*>(b), parts * count);
    };
    return make_scalar<WideOf<T>>(with(plain.data()), is_complex<T> ? with(turned.data()) : 0);
  }
};

}  // namespace

template <class T>
void form_inner_products(const InnerProducts<T>& products, Context& context) {
  constexpr int most_tasks = 64;
  const int size = products.scalars->size;
  const int tasks = std::min(most_tasks, ceil_div(InnerProducts<T>::most_parts(products.length), 4));
  context.pool().run(tasks, [&](int task) {
    WideOf<T>* const sums = products.results_of(task);
    std::fill_n(sums, 2 * size, WideOf<T>{});
    run_with(context.simd(), [&]<int>() WARPSOLVE_INLINE {
      Tile<T> w;
      Tile<T> last;
      const std::int64_t end = products.length * (task + 1) / tasks;
      for (std::int64_t first = products.length * task / tasks; first < end; first += Tile<T>::length) {
        const std::int64_t count = std::min(Tile<T>::length, end - first);
        const T* const basis = products.basis + first;
        w.fill(products.w + first, *products.scale, products.scalars->factor, count);
        last.fill(basis + (size - 1) * products.pitch, 1, products.scalars->factor, count);
        for (int k = 0; k < size; ++k) {
          sums[2 * k] += w.inner_product(basis + k * products.pitch, count);
          sums[2 * k + 1] += last.inner_product(basis + k * products.pitch, count);
        }
      }
    });
  });
  for (int k = 0; k < 2 * size; ++k) {
    products.results[k] = {};
    for (int task = 0; task < tasks; ++task) products.results[k] += products.results_of(task)[k];
  }
}

#define WARPSOLVE_INSTANTIATE(T) template void form_inner_products(const InnerProducts<T>&, Context&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
