// The contract between methods and executors. An iteration is a tuple of Steps, Stages and Multiplies, which
// share one State.
//
// A Step is one sweep:
//
//     t = alpha A x + beta y         operation() names these; x is vectors[0]
//     g = A^H (w t)                  |t|^2 means the sum of w |t_i|^2
//     between(state, |t|^2)          optional; leaving it out lets an executor overlap the two products
//     column(state, j, g[j], elements, sums)     for each j; elements[k] is vectors[k][j], and is stored back
//     then(state, |t|^2, sums)
//
// A Step that changes alpha or beta, or stores t, must have a `between`. Executors may evaluate between,
// column and then redundantly, on copies: so those write nothing else, and state.record(), if there is one,
// follows each `then` once.
//
// A Stage has no product: element(state, i, sums) for each i below its count and, if it has sums,
// then(state, sums). Once state.done is set, none of these changes anything, so the host can queue many
// iterations and look rarely.
//
// A Pass stands alone and has no State: element(i, sums) for each i, and then(sums) if it has sums.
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

/// Adds conj(a) b to the first two.
template <class T, std::size_t Count>
WARPSOLVE_HD void add_dot(T a, T b, Sums<Count>& sums) {
  const auto term = times(conjugate(convert<WideOf<T>>(a)), convert<WideOf<T>>(b));
  sums[0] += real_part(term);
  sums[1] += imaginary_part(term);
}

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
concept IsStep = requires(const Step& step) { step.operation(); };

template <class Work>
concept HasSums = std::tuple_size_v<typename Work::Totals> > 0;

/// Names one of a method's Stages, and says how many sums it has.
template <std::size_t Count>
struct Summing {
  using Totals = Sums<Count>;
};

/// The same for a Stage whose elements are rows, which may be split over ranks.
template <std::size_t Count>
struct SummingRows : Summing<Count> {};

template <class Name>
concept SumsRows = std::is_base_of_v<SummingRows<std::tuple_size_v<typename Name::Totals>>, Name>;

/// The method's overloads of `element` and `then` that take Name.
template <class Method, class Name>
struct Stage {
  using State = Method::State;
  using Totals = Name::Totals;

  Method method;
  std::int64_t count;

  [[nodiscard]] WARPSOLVE_HD State* state() const { return method.state; }
  WARPSOLVE_HD void element(const State& s, std::int64_t i, Totals& sums) const {
    method.element(Name{}, s, i, sums);
  }
  WARPSOLVE_HD void then(State& s, const Totals& sums) const { method.then(Name{}, s, sums); }
};

template <class Name, class Method>
Stage<Method, Name> stage(const Method& method, std::int64_t count) {
  return {method, count};
}

template <class Step>
using ElementsOf = std::array<typename Step::Value, std::tuple_size_v<decltype(Step::vectors)>>;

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

template <class State>
WARPSOLVE_HD void run_record([[maybe_unused]] const State& state) {
  if constexpr (requires { state.record(); }) state.record();
}

}  // namespace warpsolve::detail
