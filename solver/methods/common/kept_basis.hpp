// The Golub-Kahan bidiagonalisation alone, for a hybrid solve, whose host solves the small problem for any
// damping. It leaves x alone, and keeps the v's, orthogonal to working precision and each `unit` long. Once
// their room is full it goes on without them. The first sweep has x for v and b for u, and so starts from
// minus the residual.
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

/// A row of the lower bidiagonal matrix. The first one's beta is |r| at the start.
struct BidiagonalRow {
  double beta;
  double alpha;
};
/// The scratch opens with a ring of so many, which the host empties between batches.
inline constexpr int bidiagonal_ring = 64;
/// The basis is in the column vectors from this one on.
inline constexpr int first_basis_vector = 2;

template <class T>
struct KeptBasis {
  using Value = T;
  using Real = RealOf<T>;
  struct State : MethodState<T> {
    BasisScalars<T> basis;
    bool is_unused;  ///< The basis is empty or full.
    bool is_orthogonal;
    double u_length;
    Real from_g, from_v, to_unit_v, inverse_unit;
  };
  using Totals = Sums<1>;

  State* state;
  const T* b;
  T* u;
  std::array<T*, 2> vectors;  ///< v, and w, which becomes the next
  const T* x;
  T* basis;
  std::int64_t pitch;
  int capacity;
  const Real* weights;
  BidiagonalRow* ring;

  [[nodiscard]] WARPSOLVE_HD WideOf<T>* inner_products() const {
    return reinterpret_cast<WideOf<T>*>(ring + bidiagonal_ring);
  }
  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const { return {state, vectors[0], u, weights, u}; }

  WARPSOLVE_HD void between(State& s, double t_squared) const {
    s.u_length = std::sqrt(t_squared);
    s.from_g = static_cast<Real>(s.u_length > 0 ? s.terms.unit / s.u_length : 0);
    s.from_v = static_cast<Real>(s.monitor.starting ? 0 : s.u_length / s.terms.unit);
  }
  WARPSOLVE_HD void column(const State& s, std::int64_t /*j*/, T adjoint_product, std::array<T, 2>& elements,
                           Totals& /*sums*/) const {
    elements[1] = s.from_g * (s.alpha * adjoint_product) - s.from_v * elements[0];
  }
  WARPSOLVE_HD void then(State& /*state*/, double /*t_squared*/, const Totals& /*sums*/) const {}

  /// Once is enough unless it takes most of w away, as it does near the end of the space.
  struct Orthogonalise : Summing<2> {};
  struct Again : Orthogonalise {};
  [[nodiscard]] WARPSOLVE_HD bool skips(Again, const State& s) const { return s.is_orthogonal; }
  WARPSOLVE_HD void element(Orthogonalise, const State& s, std::int64_t j, Sums<2>& sums) const {
    const int count = s.is_unused ? 0 : s.basis.size;
    T part{};
    for (int k = 0; k < count; ++k)
      part = multiply_add(convert<T>(inner_products()[2 * k]), basis[k * pitch + j], part);
    T& w = vectors[1][j];
    sums[1] += squared_magnitude(w);
    w = w - s.inverse_unit * part;
    sums[0] += squared_magnitude(w);
  }
  WARPSOLVE_HD void then(Orthogonalise, State& s, const Sums<2>& sums) const {
    s.is_orthogonal = !s.is_orthogonal || !(2 * sums[0] < sums[1]);
    if (!s.is_orthogonal) return;
    const double alpha = std::sqrt(sums[0]) / s.terms.unit;
    if (!s.monitor.starting) ++s.monitor.iteration;
    ring[s.monitor.iteration % bidiagonal_ring] = {s.u_length / (s.monitor.starting ? 1 : s.terms.unit),
                                                   alpha};
    s.monitor.starting = false;
    s.to_unit_v = static_cast<Real>(1 / alpha);
    s.beta = -static_cast<Real>(alpha) * s.from_g;
    s.is_unused = s.monitor.iteration >= capacity;
    if (!s.is_unused) ++s.basis.size;
    if (!is_finite(s.to_unit_v) || !is_finite(alpha)) s.stop(Outcome::rounded);
  }

  struct Append : Summing<0> {};
  WARPSOLVE_HD void element(Append, const State& s, std::int64_t j, Sums<0>&) const {
    const T v = s.to_unit_v * vectors[1][j];
    vectors[0][j] = v;
    if (!s.is_unused) basis[(s.basis.size - 1) * pitch + j] = v;
  }

  struct BeginRows : Summing<0> {};
  WARPSOLVE_HD void element(BeginRows, const State&, std::int64_t i, Sums<0>&) const { u[i] = b[i]; }

  struct Begin : Summing<1> {};
  WARPSOLVE_HD void element(Begin, const State&, std::int64_t j, Sums<1>&) const { vectors[0][j] = x[j]; }
  WARPSOLVE_HD void then(Begin, State& s, const Sums<1>&) const {
    s.alpha = s.scale();
    s.beta = -1;
    s.basis = {0, 1};
    s.is_unused = s.is_orthogonal = true;
    s.inverse_unit = static_cast<Real>(1 / s.terms.unit);
  }

  static Needs needs(const Recipe& recipe) {
    return {{1, first_basis_vector + recipe.restart},
            bidiagonal_ring * sizeof(BidiagonalRow) +
                InnerProducts<T>::room(recipe.cols, recipe.restart) * sizeof(WideOf<T>)};
  }
  static KeptBasis on(const Operands<T>& o) {
    const auto& v = o.column_vectors;
    return {o.template state<State>(),
            o.b,
            o.row_vectors[0],
            {v[0], v[1]},
            o.x,
            v[first_basis_vector],
            v.pitch,
            o.recipe.restart,
            o.arrays.weights,
            static_cast<BidiagonalRow*>(o.scratch)};
  }
  static auto iteration(const Operands<T>& o) {
    const KeptBasis m = on(o);
    const InnerProducts<T> with_basis{
        &m.state->is_unused, &m.state->basis,        m.basis,           m.pitch, o.cols(), m.capacity,
        m.vectors[1],        &m.state->inverse_unit, m.inner_products()};
    InnerProducts<T> again = with_basis;
    again.done = &m.state->is_orthogonal;
    return std::tuple(m, with_basis, phase<Orthogonalise>(m, o.cols()), again, phase<Again>(m, o.cols()),
                      phase<Append>(m, o.cols()));
  }
  static auto start(const Operands<T>& o) {
    return std::tuple_cat(std::tuple(phase<BeginRows>(on(o), o.rows()), phase<Begin>(on(o), o.cols())),
                          iteration(o));
  }
};

}  // namespace warpsolve::detail
