// The Lanczos process on A^H A, whose tridiagonal matrix gives |A|^2 from below. A stands for W^(1/2) A D:
//
//     a = |A q|^2        b+ q+ = A^H A q - a q - b q-
//
// From a random start it finds an isolated largest singular value that the power method misses, at the same
// cost of one sweep an iteration. Lost orthogonality only repeats Ritz values, so nothing is
// reorthogonalised.
#pragma once

#include "kernels/core/random.hpp"
#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

struct Tridiagonal {
  /// Enough for about 1% on the hardest case, a spectrum that is dense at its top.
  static constexpr int capacity = 20;
  int size = 0;
  std::array<double, capacity> diagonal{};
  std::array<double, capacity> below{};  ///< below[k] joins rows k and k + 1.
};

template <class T>
struct Lanczos {
  using Value = T;
  using Real = RealOf<T>;
  /// alpha is the matrix's scale.
  struct State : SweepScalars<T> {
    double unit = 1;  ///< The length that stands for 1 in the stored vectors.
    double a = 0;
    double b = 0;
    int iterations = 0;
    Tridiagonal* result = nullptr;

    WARPSOLVE_HD void record() const {
      result->size = iterations;
      result->diagonal[iterations - 1] = a;
      result->below[iterations - 1] = b;
    }
  };
  using Totals = Sums<1>;

  State* state;
  std::array<T*, 2> vectors;  ///< D b q, q-
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const {
    return {state, vectors[0], nullptr, arrays.weights};
  }

  WARPSOLVE_HD void between(State& s, double t_squared) const {
    s.a = t_squared / (s.b * s.unit * s.b * s.unit);
  }

  WARPSOLVE_HD void column(const State& s, std::int64_t j, T adjoint_product, std::array<T, 2>& elements,
                           Totals& sums) const {
    auto& [w, previous] = elements;
    const auto b = static_cast<Real>(s.b);
    const Real d = arrays.factor(j);
    const T q = (1 / (b * d)) * w;
    const T next = (d / b) * (s.alpha * adjoint_product) - static_cast<Real>(s.a) * q - b * previous;
    w = d * next;
    previous = q;
    sums[0] += squared_magnitude(next);
  }

  WARPSOLVE_HD void then(State& s, double /*t_squared*/, const Totals& sums) const {
    s.b = std::sqrt(sums[0]) / s.unit;
    const bool exhausted = !(s.b > 10 * epsilon<T> * s.a);
    s.done = ++s.iterations == Tridiagonal::capacity || exhausted;
  }
};

/// The pass that seeds the process.
template <class T>
struct LanczosStart {
  using Totals = Sums<1>;
  Lanczos<T> process;
  RealOf<T> amplitude;

  WARPSOLVE_HD void element(std::int64_t j, Totals& sums) const {
    const T w = amplitude * centred_at<T>(j, 11);
    store_elements(process, j, {process.arrays.factor(j) * w, T{}});
    sums[0] += squared_magnitude(w);
  }
  WARPSOLVE_HD void then(const Totals& sums) const {
    process.state->b = std::sqrt(sums[0]) / process.state->unit;
  }
};

}  // namespace warpsolve::detail
