// The contract between methods and executors.
//
// A Step is one sweep of a method:
//
//     t = alpha A x + beta y       x is vectors[0]; alpha and beta come from the State
//     g = A^H t
//     between(state, |t|^2)        optional; leaving it out lets an executor overlap the two products
//     column(state, g[j], elements, sums)     for each j, with elements[k] = vectors[k][j], stored again
//     after then(state, |t|^2, sums) record(state)                optional; the only place where a step may
//     write other memory
//
// Executors may evaluate between, column and then redundantly, on copies. Once state.done is set, sweeps
// change nothing, so the host can queue many and look rarely.
//
// A Pass is a loop with no product: element(i, sums) for each i, then then(sums) once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// Reductions are sums of doubles alone, so that they combine across threads, blocks and ranks alike.
template <std::size_t Count>
using Sums = std::array<double, Count>;

/// What the product kernels read of a step's State, which derives from this.
template <class T>
struct SweepScalars {
  RealOf<T> alpha = 1;
  RealOf<T> beta = 0;
  bool done = false;
};

/// The operands of a sweep's products. It names no method, so layouts compile once for each scalar type.
template <class T>
struct RowOperation {
  const SweepScalars<T>* scalars;
  const T* x;
  const T* y;                    ///< Null stands for zero.
  const RealOf<T>* w = nullptr;  ///< Null stands for ones.
  T* t = nullptr;                ///< Where t is stored, if anywhere. It may be y.

  [[nodiscard]] WARPSOLVE_HD T y_at(std::int64_t row) const { return y != nullptr ? y[row] : T{}; }
  [[nodiscard]] WARPSOLVE_HD RealOf<T> w_at(std::int64_t row) const { return w != nullptr ? w[row] : 1; }

  /// For a block of rows that begins there.
  [[nodiscard]] RowOperation from_row(std::int64_t first) const {
    const auto moved = [=](auto* rows) { return rows != nullptr ? rows + first : nullptr; };
    return {scalars, x, moved(y), moved(w), moved(t)};
  }

  /// Once for each row: stores its element of t, and returns its share of |t|^2.
  [[nodiscard]] WARPSOLVE_HD double keep(std::int64_t row, T value, RealOf<T> weight) const {
    if (t != nullptr) t[row] = value;
    return weight * squared_magnitude(value);
  }
};

/// A single product, which overwrites `out`. It may be skipped, or write anything, once the scalars say done.
template <class T>
struct Multiply {
  const SweepScalars<T>* scalars;  ///< Its alpha and beta are 1.
  const T* in;
  T* out;
  std::int64_t adjoint;  ///< 1 for A^H.
};

/// How many right-hand sides may share a read of the matrix. Each has a lane: its own vectors and scalars.
inline constexpr int most_lanes = 16;

template <class T>
WARPSOLVE_HD T combine(const SweepScalars<T>& scalars, T product, T y) {
  return scalars.alpha * product + scalars.beta * y;
}

template <class Step>
concept HasBetween = requires(const Step& step, Step::State& state) { step.between(state, 0.0); };

template <class Step>
concept HasRecord = requires(const Step& step, const Step::State& state) { step.record(state); };

template <class Step>
using ElementsOf = std::array<typename Step::Value, std::tuple_size_v<decltype(Step::vectors)>>;

template <class Step>
WARPSOLVE_HD RowOperation<typename Step::Value> row_operation(const Step& step) {
  return {step.state, step.vectors[0], step.y};
}

template <class Step>
WARPSOLVE_HD ElementsOf<Step> load_elements(const Step& step, std::int64_t j) {
  ElementsOf<Step> elements;
  for (std::size_t k = 0; k < elements.size(); ++k) elements[k] = step.vectors[k][j];
  return elements;
}

template <class Step>
WARPSOLVE_HD void store_elements(const Step& step, std::int64_t j, const ElementsOf<Step>& elements) {
  for (std::size_t k = 0; k < elements.size(); ++k) step.vectors[k][j] = elements[k];
}

template <class Step>
WARPSOLVE_HD void run_between([[maybe_unused]] const Step& step, [[maybe_unused]] typename Step::State& state,
                              [[maybe_unused]] double t_squared) {
  if constexpr (HasBetween<Step>) step.between(state, t_squared);
}

template <class Step>
WARPSOLVE_HD void run_record([[maybe_unused]] const Step& step,
                             [[maybe_unused]] const typename Step::State& state) {
  if constexpr (HasRecord<Step>) step.record(state);
}

}  // namespace warpsolve::detail
