// The contract between a formula and the traversals that run it. A cone is x = (x0, x1): a head and a tail.
// A formula F is one cone's state, and every thread that shares the cone holds a copy:
//
//   F f(parameters, heads);     the inputs' heads
//   f.add(elements, sums);      for each place in the tail, in any order; zeros must add nothing
//   f.finish(sums);             once all threads' sums are merged; returns the outputs' heads
//   f.tail(elements);           the outputs at one place in the tail
//   f.report(cone, tally);      by one thread, towards a result over all cones; may return the cone's value
//   F::publish(tally, ...);     by one thread, once all tallies are merged
#pragma once

#include <array>
#include <cstdint>

#include "kernels/cones/sums.hpp"

/// A GPU keeps an array in registers only if every loop over it is unrolled.
#ifdef __CUDA_ARCH__
#define WARPSOLVE_UNROLL _Pragma("unroll")
#else
#define WARPSOLVE_UNROLL
#endif

namespace warpsolve::detail::cones {

/// Each costs a GPU thread eight registers.
inline constexpr int steps_per_pass = 8;
inline constexpr int most_sums = Scaled::sums * steps_per_pass;

/// Each formula reads the few that concern it.
struct Parameters {
  double weight = 1;  ///< The barrier is -weight log det.
  int power = 1;      ///< Of the scaling matrix: -1, 1 or 2.
  int step_count = 0;
  std::array<double, steps_per_pass> steps{};
  double wanted_margin = 0;
  double least_gap = 0;            ///< The relative margin that rounding cannot undo.
  const double* margin = nullptr;  ///< Left by an earlier pass.
};

/// One pass over the cones. An output may be the same array as an input.
template <class T>
struct Pass {
  std::array<const T*, 2> in{};
  std::array<T*, 2> out{};  ///< All that the formula has, or none.
  T* values = nullptr;      ///< One for each cone. Optional.
  void* result = nullptr;   ///< For publish(). Optional.
  Parameters parameters{};
};

/// The inputs or the outputs at one place.
template <class T = double>
struct Pair {
  T first = 0;
  T second = 0;
};

/// With no outputs, a formula needs no tail(); with an empty tally, no report() or publish().
template <int Inputs, int Outputs, int SumCount, class TallyType = Totals<0>>
struct Formula {
  static_assert(SumCount <= most_sums && TallyType::count <= most_sums);
  static constexpr int inputs = Inputs;
  static constexpr int outputs = Outputs;
  static constexpr bool has_value = false;
  using Sums = Totals<SumCount>;
  using Tally = TallyType;
};

template <class T>
WARPSOLVE_HD Pair<> widen(Pair<T> pair) {
  return {pair.first, pair.second};
}

template <class F, class T, class Index>
WARPSOLVE_HD Pair<T> read_inputs(const std::array<const T*, 2>& in, Index at) {
  Pair<T> pair;
  if constexpr (F::inputs > 0) pair.first = in[0][at];
  if constexpr (F::inputs > 1) pair.second = in[1][at];
  return pair;
}

template <class F, class T, class Index>
WARPSOLVE_HD void write_outputs(const std::array<T*, 2>& out, Index at, Pair<> pair) {
  if constexpr (F::outputs > 0) out[0][at] = static_cast<T>(pair.first);
  if constexpr (F::outputs > 1) out[1][at] = static_cast<T>(pair.second);
}

template <class F, class T>
WARPSOLVE_HD bool writes_outputs(const Pass<T>& pass) {
  return F::outputs > 0 && pass.out[0] != nullptr;
}

template <class F>
WARPSOLVE_HD Pair<> tail_of(const F& formula, [[maybe_unused]] Pair<> in) {
  if constexpr (F::outputs > 0) {
    return formula.tail(in);
  } else {
    return {};
  }
}

/// What one thread does for a finished cone, besides writing its head.
template <class F, class T>
WARPSOLVE_HD void record(const F& formula, const Pass<T>& pass, std::int64_t cone, typename F::Tally& tally) {
  if (pass.result == nullptr && pass.values == nullptr) return;
  if constexpr (F::has_value) {
    const double value = formula.report(cone, tally);
    if (pass.values != nullptr) pass.values[cone] = static_cast<T>(value);
  } else if constexpr (F::Tally::count > 0) {
    formula.report(cone, tally);
  }
}

}  // namespace warpsolve::detail::cones
