// The part of a sweep that follows the products. On stencils it takes as long as they do.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/core/sweep.hpp"
#include "kernels/cpu/simd.hpp"

namespace warpsolve::detail::cpu {

/// Part by part: compilers vectorise no loop that copies a whole struct.
template <class T>
WARPSOLVE_INLINE inline void assign(T& to, const T& from) {
  if constexpr (is_complex<T>) {
    to.re = from.re;
    to.im = from.im;
  } else {
    to = from;
  }
}

/// Calls visit(i, sums) from `first` up to `last`, and returns the sums. Each lane keeps sums of its own, so
/// that the compiler can vectorise the method's scalar code without reordering an addition. The copy of
/// `shared` tells it that stores to the vectors leave the captured scalars alone.
template <class Totals, class Visit>
Totals sum_over(std::int64_t first, std::int64_t last, Simd simd, const Visit& shared) {
  constexpr std::int64_t lanes = 64;
  constexpr int sum_count = std::tuple_size_v<Totals>;
  return run_with(simd, [=, &shared]<int>() WARPSOLVE_INLINE {
    const Visit visit = shared;
    std::array<std::array<double, lanes>, sum_count> sums{};
    for (std::int64_t start = first; start < last; start += lanes) {
      const std::int64_t count = std::min(lanes, last - start);
      WARPSOLVE_INDEPENDENT_ITERATIONS
      for (std::int64_t lane = 0; lane < count; ++lane) {
        Totals totals;
        for (int k = 0; k < sum_count; ++k) totals[k] = sums[k][lane];
        visit(start + lane, totals);
        for (int k = 0; k < sum_count; ++k) sums[k][lane] = totals[k];
      }
    }
    Totals totals{};
    for (std::int64_t lane = 0; lane < std::min(lanes, last - first); ++lane) {
      for (int k = 0; k < sum_count; ++k) totals[k] += sums[k][lane];
    }
    return totals;
  });
}

/// A Sweep's column pass, as sum_over() visits it.
template <class Sweep>
auto column_visitor(const Sweep& sweep, const typename Sweep::Value* g) {
  return [sweep, state = *sweep.state, g](std::int64_t j, Sweep::Totals& totals) WARPSOLVE_INLINE {
    ElementsOf<Sweep> elements;
    for (std::size_t k = 0; k < elements.size(); ++k) assign(elements[k], sweep.vectors[k][j]);
    sweep.column(state, j, g[j], elements, totals);
    for (std::size_t k = 0; k < elements.size(); ++k) assign(sweep.vectors[k][j], elements[k]);
  };
}

}  // namespace warpsolve::detail::cpu
