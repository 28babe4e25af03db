// The Lanczos process on A^H A, whose tridiagonal matrix gives |A|^2 from below:
//
//     a = |A q|^2        b+ q+ = A^H A q - a q - b q-
//
// From a random start it finds an isolated largest singular value that the power method misses, at the same
// cost of one sweep a step. Lost orthogonality only repeats Ritz values, so nothing is reorthogonalised.
#pragma once

#include "kernels/core/random.hpp"
#include "kernels/core/sweep.hpp"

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
    int steps = 0;
  };
  using Totals = Sums<1>;

  State* state;
  const T* y;                 ///< Null.
  std::array<T*, 2> vectors;  ///< b q, q-
  Tridiagonal* result;

  WARPSOLVE_HD void between(State& s, double t_squared) const {
    s.a = t_squared / (s.b * s.unit * s.b * s.unit);
  }

  WARPSOLVE_HD void column(const State& s, T adjoint_product, std::array<T, 2>& elements,
                           Totals& sums) const {
    auto& [w, previous] = elements;
    const auto b = static_cast<Real>(s.b);
    const T q = (1 / b) * w;
    w = (1 / b) * (s.alpha * adjoint_product) - static_cast<Real>(s.a) * q - b * previous;
    previous = q;
    sums[0] += squared_magnitude(w);
  }

  WARPSOLVE_HD void then(State& s, double /*t_squared*/, const Totals& sums) const {
    s.b = std::sqrt(sums[0]) / s.unit;
    const bool exhausted = !(s.b > 10 * epsilon<T> * s.a);
    s.done = ++s.steps == Tridiagonal::capacity || exhausted;
  }

  WARPSOLVE_HD void record(const State& s) const {
    result->size = s.steps;
    result->diagonal[s.steps - 1] = s.a;
    result->below[s.steps - 1] = s.b;
  }
};

/// The pass that seeds the process.
template <class T>
struct LanczosStart {
  using Totals = Sums<1>;
  Lanczos<T> process;
  RealOf<T> amplitude;

  WARPSOLVE_HD void element(std::int64_t j, Totals& sums) const {
    // The odd offset keeps every element away from zero.
    const auto draw = [&](int part) { return uniform_at(j, part, 11) - 0.5F + 0x1p-25F; };
    const T w = amplitude * make_scalar<T>(draw(0), draw(1));
    store_elements(process, j, {w, T{}});
    sums[0] += squared_magnitude(w);
  }
  WARPSOLVE_HD void then(const Totals& sums) const {
    process.state->b = std::sqrt(sums[0]) / process.state->unit;
  }
};

}  // namespace warpsolve::detail
