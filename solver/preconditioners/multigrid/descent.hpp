// The V-cycle, with weighted Jacobi passes before and after each coarse correction. It only queues kernels,
// so a graph can capture it, and it is Hermitian and positive definite where the hierarchy is.
#pragma once

#include <array>

#include "solver/preconditioners/multigrid/hierarchy.hpp"

namespace warpsolve::detail::multigrid {

/// One element of each of Width systems' vectors.
template <class Scalar, int Width>
struct alignas(Width * sizeof(Scalar) < 16 ? Width * sizeof(Scalar) : 16) Bundle {
  std::array<Scalar, Width> of{};

  WARPSOLVE_HD Bundle& operator+=(const Bundle& other) {
    for (int s = 0; s < Width; ++s) of[s] += other.of[s];
    return *this;
  }
  friend WARPSOLVE_HD Bundle operator+(Bundle a, const Bundle& b) { return a += b; }
  friend WARPSOLVE_HD Bundle operator-(Bundle a, const Bundle& b) {
    for (int s = 0; s < Width; ++s) a.of[s] = a.of[s] - b.of[s];
    return a;
  }
  friend WARPSOLVE_HD Bundle operator*(Scalar factor, Bundle a) {
    for (int s = 0; s < Width; ++s) a.of[s] = times(factor, a.of[s]);
    return a;
  }
};

struct UntilDone {
  const bool* done;
  WARPSOLVE_HD bool operator()(int /*row*/) const { return done == nullptr || !*done; }
};

template <class ContextType, class Scalar>
struct StoredLevels {
  std::vector<Level<ContextType, Scalar>> levels;
  /// Its rounding would be amplified by its condition number, and it is small, so it stays in double.
  std::optional<Rows<ContextType, WideOf<Scalar>>> coarsest_inverse;
  bool hermitian;
};

/// One cycle for Width systems.
template <class ContextType, class Scalar, int Width>
struct Descent {
  using Element = Bundle<Scalar, Width>;
  struct Vectors {
    Element* b;
    Element* x;
    Element* spare;
  };

  const StoredLevels<ContextType, Scalar>& stored;
  std::vector<Vectors> vectors;
  UntilDone wanted;
  Stream stream;

  /// On either side of the correction. A second costs little on a small level, and transport leaves even the
  /// first coarse one rough enough to repay it.
  [[nodiscard]] int passes(std::size_t level) const { return level > (stored.hermitian ? 1 : 0) ? 2 : 1; }

  template <class Finish>
  void multiply(const Rows<ContextType, Scalar>& matrix, const Element* in, const Finish& finish) const {
    matrix.loop.on(stream).template reduce_where<Element>(
        wanted, Term{matrix.csr->columns, matrix.csr->values, in}, finish);
  }
  struct Term {
    const int* columns;
    const Scalar* values;
    const Element* in;
    WARPSOLVE_HD Element operator()(int /*row*/, int k) const { return values[k] * in[columns[k]]; }
  };

  void smooth(std::size_t level) {
    Vectors& v = vectors[level];
    multiply(stored.levels[level].a, v.x,
             [v, w = stored.levels[level].weights.data()] WARPSOLVE_IN_CONTEXT(int i, Element product) {
               v.spare[i] = v.x[i] + w[i] * (v.b[i] - product);
             });
    std::swap(v.x, v.spare);
  }

  /// The first pass starts from zero, and so needs no product: whoever writes b makes it.
  struct Load {
    Vectors to;
    const Scalar* weights;
    WARPSOLVE_HD void operator()(int i, const Element& b) const {
      to.b[i] = b;
      if (weights != nullptr) to.x[i] = weights[i] * b;
    }
  };
  [[nodiscard]] Load load(std::size_t level) const {
    return {vectors[level], stored.levels[level].weights.data()};
  }

  void restrict_residual(std::size_t level) {
    const Vectors v = vectors[level];
    multiply(stored.levels[level].a, v.x,
             [v] WARPSOLVE_IN_CONTEXT(int i, Element product) { v.spare[i] = v.b[i] - product; });
    multiply(stored.levels[level].down->restrictor, v.spare, load(level + 1));
  }

  void correct(std::size_t level) {
    multiply(stored.levels[level].down->prolongator, vectors[level + 1].x,
             [x = vectors[level].x] WARPSOLVE_IN_CONTEXT(int i, Element change) { x[i] += change; });
  }

  void solve_coarsest() {
    using Wide = WideOf<Scalar>;
    using Sum = Bundle<Wide, Width>;
    const Vectors v = vectors.back();
    stored.coarsest_inverse->loop.on(stream).template reduce_where<Sum>(
        wanted,
        [v, inverse = stored.coarsest_inverse->csr->pointers()] WARPSOLVE_IN_CONTEXT(int, int k) {
          Sum term;
          for (int s = 0; s < Width; ++s)
            term.of[s] = times(inverse.values[k], convert<Wide>(v.b[inverse.columns[k]].of[s]));
          return term;
        },
        [v] WARPSOLVE_IN_CONTEXT(int i, Sum sum) {
          for (int s = 0; s < Width; ++s) v.x[i].of[s] = convert<Scalar>(sum.of[s]);
        });
  }

  /// Once load(0) has had b. Returns x.
  const Element* run() {
    const std::size_t smoothed = stored.levels.size() - (stored.coarsest_inverse ? 1 : 0);
    for (std::size_t level = 0; level < smoothed; ++level) {
      for (int pass = 1; pass < passes(level); ++pass) smooth(level);
      if (stored.levels[level].down) restrict_residual(level);
    }
    if (stored.coarsest_inverse) solve_coarsest();
    for (std::size_t level = smoothed; level-- > 0;) {
      if (stored.levels[level].down) correct(level);
      for (int pass = 0; pass < passes(level); ++pass) smooth(level);
    }
    return vectors[0].x;
  }
};

}  // namespace warpsolve::detail::multigrid
