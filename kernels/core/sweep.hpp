// The sweep: both products of a matrix, fused with a method's pass over the columns. A method's Sweep gives:
//
//     t = alpha A x + beta y         operation() names these; x is vectors[0]
//     g = A^H (w t)                  |t|^2 means the sum of w |t_i|^2
//     between(state, |t|^2)          optional; leaving it out lets an executor overlap the two products
//     column(state, j, g[j], elements, sums)     for each j; elements[k] is vectors[k][j], and is stored back
//     then(state, |t|^2, sums)
//
// A Sweep that changes alpha or beta, or stores t, must have a `between`. Executors may evaluate between,
// column and then redundantly, on copies: so those write nothing else, and state.record(), if there is one,
// follows each `then` once. A Sweep whose column leaves x as it is may declare a type KeepsX, so that a GPU
// need not store it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// Reductions are sums of doubles alone, so that they combine across threads, blocks and ranks alike.
template <std::size_t Count>
using Sums = std::array<double, Count>;
/// In one kernel, counting a sweep's |t|^2.
inline constexpr std::size_t most_sums = 6;

/// Adds conj(a) b to the first two.
template <class T, std::size_t Count>
WARPSOLVE_HD void add_dot(T a, T b, Sums<Count>& sums) {
  const auto term = times(conjugate(convert<WideOf<T>>(a)), convert<WideOf<T>>(b));
  sums[0] += real_part(term);
  sums[1] += imaginary_part(term);
}

/// What the product kernels read of a sweep's State, which derives from this.
template <class T>
struct SweepScalars {
  RealOf<T> alpha = 1;
  RealOf<T> beta = 0;
  bool done = false;
};

/// The operands of a sweep's products. It names no method, so layouts compile once for each scalar type.
template <class T>
struct RowOperation {
  const SweepScalars<T>* scalars;  ///< Null for a plain product, whose alpha and beta are 1.
  const T* x;
  const T* y;                        ///< Null stands for zero.
  const RealOf<T>* w = nullptr;      ///< Null stands for ones.
  T* t = nullptr;                    ///< Where t is stored, if anywhere. It may be y.
  const bool* plain_done = nullptr;  ///< Stands for scalars->done in a plain product.

  static RowOperation plain(const bool* done, const T* x, const T* y, T* t) {
    return {nullptr, x, y, nullptr, t, done};
  }
  [[nodiscard]] WARPSOLVE_HD const bool* done() const {
    return scalars != nullptr ? &scalars->done : plain_done;
  }
  [[nodiscard]] WARPSOLVE_HD SweepScalars<T> read_scalars() const {
    return scalars != nullptr ? *scalars : SweepScalars<T>{1, 1, *plain_done};
  }

  [[nodiscard]] WARPSOLVE_HD T y_at(std::int64_t row) const { return y != nullptr ? y[row] : T{}; }
  [[nodiscard]] WARPSOLVE_HD RealOf<T> w_at(std::int64_t row) const { return w != nullptr ? w[row] : 1; }

  /// For a block of rows that begins there.
  [[nodiscard]] RowOperation from_row(std::int64_t first) const {
    const auto moved = [=](auto* rows) { return rows != nullptr ? rows + first : nullptr; };
    return {scalars, x, moved(y), moved(w), moved(t), plain_done};
  }

  /// Once for each row: stores its element of t, and returns its share of |t|^2.
  [[nodiscard]] WARPSOLVE_HD double keep(std::int64_t row, T value, RealOf<T> weight) const {
    if (t != nullptr) t[row] = value;
    return weight * squared_magnitude(value);
  }
};

/// A plain product, which overwrites `out`. It may be skipped, or write anything, once `done` is set.
template <class T>
struct Multiply {
  const bool* done;  ///< In the context's memory. Null stands for never.
  const T* in;
  T* out;
};

/// A system is one right-hand side, with vectors and scalars of its own. So many may share a read of the
/// matrix.
inline constexpr int most_systems = 16;
inline constexpr int never_shared = most_systems + 1;

template <class T>
WARPSOLVE_HD T combine(const SweepScalars<T>& scalars, T product, T y) {
  return scalars.alpha * product + scalars.beta * y;
}

template <class Sweep>
concept HasBetween = requires(const Sweep& sweep, Sweep::State& state) { sweep.between(state, 0.0); };

template <class Sweep>
concept IsSweep = requires(const Sweep& sweep) { sweep.operation(); };

template <class Sweep>
using ElementsOf = std::array<typename Sweep::Value, std::tuple_size_v<decltype(Sweep::vectors)>>;

template <class Sweep>
WARPSOLVE_HD ElementsOf<Sweep> load_elements(const Sweep& sweep, std::int64_t j) {
  ElementsOf<Sweep> elements;
  for (std::size_t k = 0; k < elements.size(); ++k) elements[k] = sweep.vectors[k][j];
  return elements;
}

template <class Sweep>
WARPSOLVE_HD void store_elements(const Sweep& sweep, std::int64_t j, const ElementsOf<Sweep>& elements) {
  constexpr std::size_t first = requires { typename Sweep::KeepsX; } ? 1 : 0;
  for (std::size_t k = first; k < elements.size(); ++k) sweep.vectors[k][j] = elements[k];
}

template <class Sweep>
WARPSOLVE_HD void run_between([[maybe_unused]] const Sweep& sweep,
                              [[maybe_unused]] typename Sweep::State& state,
                              [[maybe_unused]] double t_squared) {
  if constexpr (HasBetween<Sweep>) sweep.between(state, t_squared);
}

template <class State>
WARPSOLVE_HD void run_record([[maybe_unused]] const State& state) {
  if constexpr (requires { state.record(); }) state.record();
}

}  // namespace warpsolve::detail
