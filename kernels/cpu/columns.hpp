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

/// Runs step.column over the columns from `first` up to `last`, and returns their sums. Each lane keeps sums
/// of its own, so that the compiler can vectorise the method's scalar code without reordering an addition.
template <class Step>
Step::Totals update_columns(const Step& shared, const typename Step::Value* g, std::int64_t first,
                            std::int64_t last, Simd simd) {
  using Totals = Step::Totals;
  constexpr std::int64_t lanes = 64;
  constexpr std::size_t sum_count = std::tuple_size_v<Totals>;
  return run_with(simd, [=, &shared]<int>() WARPSOLVE_INLINE {
    // The copies tell the compiler that stores to the vectors leave the scalars alone.
    const Step step = shared;
    const typename Step::State state = *step.state;
    std::array<std::array<double, lanes>, sum_count> sums{};
    for (std::int64_t start = first; start < last; start += lanes) {
      const std::int64_t count = std::min(lanes, last - start);
      WARPSOLVE_INDEPENDENT_ITERATIONS
      for (std::int64_t lane = 0; lane < count; ++lane) {
        const std::int64_t j = start + lane;
        ElementsOf<Step> elements;
        Totals totals;
        for (std::size_t k = 0; k < elements.size(); ++k) assign(elements[k], step.vectors[k][j]);
        for (std::size_t k = 0; k < sum_count; ++k) totals[k] = sums[k][lane];
        step.column(state, g[j], elements, totals);
        for (std::size_t k = 0; k < elements.size(); ++k) assign(step.vectors[k][j], elements[k]);
        for (std::size_t k = 0; k < sum_count; ++k) sums[k][lane] = totals[k];
      }
    }
    Totals totals{};
    for (std::int64_t lane = 0; lane < std::min(lanes, last - first); ++lane) {
      for (std::size_t k = 0; k < sum_count; ++k) totals[k] += sums[k][lane];
    }
    return totals;
  });
}

}  // namespace warpsolve::detail::cpu
