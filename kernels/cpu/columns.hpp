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

/// Calls visit(i, sums) from `first` up to `last`, and returns the sums. Each slot keeps sums of its own, so
/// that the compiler can vectorise the method's scalar code without reordering an addition. The copy of
/// `shared` tells it that stores to the vectors leave the captured scalars alone.
template <class Totals, class Visit>
Totals sum_over(std::int64_t first, std::int64_t last, Simd simd, const Visit& shared) {
  constexpr std::int64_t slots = 64;
  constexpr int sum_count = std::tuple_size_v<Totals>;
  return run_with(simd, [=, &shared]<int>() WARPSOLVE_INLINE {
    const Visit visit = shared;
    std::array<std::array<double, slots>, sum_count> sums{};
    for (std::int64_t start = first; start < last; start += slots) {
      const std::int64_t count = std::min(slots, last - start);
      WARPSOLVE_INDEPENDENT_ITERATIONS
      for (std::int64_t slot = 0; slot < count; ++slot) {
        Totals totals;
        for (int k = 0; k < sum_count; ++k) totals[k] = sums[k][slot];
        visit(start + slot, totals);
        for (int k = 0; k < sum_count; ++k) sums[k][slot] = totals[k];
      }
    }
    Totals totals{};
    for (std::int64_t slot = 0; slot < std::min(slots, last - first); ++slot) {
      for (int k = 0; k < sum_count; ++k) totals[k] += sums[k][slot];
    }
    return totals;
  });
}

/// A Step's column pass, as sum_over() visits it.
template <class Step>
auto column_visitor(const Step& step, const typename Step::Value* g) {
  return [step, state = *step.state, g](std::int64_t j, Step::Totals& totals) WARPSOLVE_INLINE {
    ElementsOf<Step> elements;
    for (std::size_t k = 0; k < elements.size(); ++k) assign(elements[k], step.vectors[k][j]);
    step.column(state, j, g[j], elements, totals);
    for (std::size_t k = 0; k < elements.size(); ++k) assign(step.vectors[k][j], elements[k]);
  };
}

}  // namespace warpsolve::detail::cpu
