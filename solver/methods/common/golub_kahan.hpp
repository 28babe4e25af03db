// The Golub-Kahan bidiagonalisation behind LSQR and LSMR, in one sweep an iteration:
//
//     beta u = A v - alpha u        alpha v = A^H u - beta v
//
// Neither vector is normalised where it is stored, since its length is known only after the pass that writes
// it. The first sweep has x for v and b for u, and so leaves minus the residual.
//
// Damping adds the rows damp I to the matrix and a part u2 to u, which keeps it on x from any start and under
// any scaling. The length of the next u2 is needed before the pass that forms it, and comes from three sums
// of the pass before. v is stored times D, so that x needs no scaling.
//
// An operator M^-1, for M near A^H W A + damp^2 I, enters with no factor of it and with the same one sweep:
// the pass leaves M v, and the operator then gives v. See Arridge, Betcke and Harhanen, "Iterated
// preconditioned LSQR method for inverse problems on unstructured grids".
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

enum class Bidiagonalised : std::uint8_t {
  plain,           ///< A alone.
  general,         ///< With weights, damping and scaling.
  preconditioned,  ///< With weights, damping and an operator.
};

/// A Solution turns the bidiagonal matrix into x: see lsqr.hpp.
template <class T, class Solution, Bidiagonalised Kind>
struct GolubKahan {
  static constexpr bool general = Kind != Bidiagonalised::plain;
  static constexpr bool applies_operator = Kind == Bidiagonalised::preconditioned;
  using Value = T;
  using Real = RealOf<T>;
  /// alpha is the matrix's scale, and beta is minus what the stored u is multiplied by.
  struct State : MethodState<T> {
    Solution solution;
    double u_length;
    double v_length;
    double v_squared, v_dot_u2, u2_squared, x_squared;
    Real to_unit_v, from_g, from_v;
  };
  using Totals = Sums<Kind == Bidiagonalised::general ? 5 : 2>;
  static constexpr int column_vectors =
      1 + Solution::directions + (general ? 1 : 0) + (applies_operator ? 1 : 0);
  using Elements = std::array<T, 1 + column_vectors>;

  State* state;
  const T* b;
  T* u;
  std::array<T*, 1 + column_vectors> vectors;  ///< v, x, the Solution's directions, M v, u2
  T* z;                                        ///< Takes the operator's product.
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const {
    return {state, vectors[0], u, general ? arrays.weights : nullptr, u};
  }

  WARPSOLVE_HD void between(State& s, double t_squared) const {
    if constexpr (general) {
      const double d = s.damp();
      const double c = s.beta;
      t_squared += std::fmax(0.0, d * d * s.v_squared + 2 * d * c * s.v_dot_u2 + c * c * s.u2_squared);
    }
    s.u_length = std::sqrt(t_squared);
    s.from_g = static_cast<Real>(s.u_length > 0 ? s.terms.unit / s.u_length : 0);
    if (s.monitor.starting) return;
    const double beta = s.u_length / s.v_length;
    s.to_unit_v = static_cast<Real>(1 / s.v_length);
    s.from_v = static_cast<Real>(beta * s.terms.unit);
    s.solution.take_beta(beta);
  }

  WARPSOLVE_HD void column(const State& s, [[maybe_unused]] std::int64_t j, T adjoint_product,
                           Elements& elements, Totals& sums) const {
    T& v = elements[0];
    const T unit_v = s.to_unit_v * v;
    s.solution.update(unit_v, elements);
    const T g = s.from_g * (s.alpha * adjoint_product);
    if constexpr (applies_operator) {
      T& u2 = elements.back();
      T& image = elements[column_vectors - 1];
      u2 = s.damp() * v + s.beta * u2;
      image = g + s.damp() * (s.from_g * u2) - s.from_v * (s.to_unit_v * image);
      sums[0] += squared_magnitude(u2);
    } else if constexpr (general) {
      const Real d = arrays.factor(j);
      T& u2 = elements.back();
      u2 = s.damp() * v + s.beta * u2;
      const T scaled = d * (g + s.damp() * (s.from_g * u2)) - (s.from_v / d) * unit_v;
      v = d * scaled;
      sums[0] += squared_magnitude(scaled);
      sums[2] += squared_magnitude(v);
      sums[3] += real_dot(v, u2);
      sums[4] += squared_magnitude(u2);
    } else {
      v = g - s.from_v * unit_v;
      sums[0] += squared_magnitude(v);
    }
    sums[1] += squared_magnitude(elements[1]);
  }

  WARPSOLVE_HD void then(State& s, double /*t_squared*/, const Totals& sums) const {
    s.x_squared = sums[1];
    if constexpr (applies_operator) {
      s.u2_squared = sums[0];
    } else {
      if constexpr (general) {
        s.v_squared = sums[2];
        s.v_dot_u2 = sums[3];
        s.u2_squared = sums[4];
      }
      take_length(s, sums[0]);
    }
  }

  struct Precondition : Summing<3> {};
  WARPSOLVE_HD void element(Precondition, const State&, std::int64_t j, Sums<3>& sums) const {
    const T v = z[j];
    sums[0] += real_dot(v, vectors[column_vectors - 1][j]);
    sums[1] += squared_magnitude(v);
    sums[2] += real_dot(v, vectors.back()[j]);
    vectors[0][j] = v;
  }
  WARPSOLVE_HD void then(Precondition, State& s, const Sums<3>& sums) const {
    s.v_squared = sums[1];
    s.v_dot_u2 = sums[2];
    take_length(s, sums[0]);
  }

  static WARPSOLVE_HD void take_length(State& s, double v_length_squared) {
    s.v_length = std::sqrt(v_length_squared);
    const double alpha = s.v_length / s.terms.unit;
    s.beta = static_cast<Real>(-alpha * s.v_length / s.u_length);
    SquaredNorms norms{squared_magnitude(s.u_length), squared_magnitude(alpha * s.u_length)};
    if (s.monitor.starting) {
      s.solution.begin(alpha, -s.u_length);
    } else {
      norms = s.solution.take_alpha(alpha, s.condition);
      s.learn_operator_norm();
    }
    s.observe(norms, std::fmax(0.0, norms.residual - s.terms.damp * s.terms.damp * s.x_squared), s.x_squared);
    if (!is_finite(alpha)) s.stop(Outcome::broke_down);
  }

  struct BeginRows : Summing<0> {};
  WARPSOLVE_HD void element(BeginRows, const State&, std::int64_t i, Sums<0>&) const { u[i] = b[i]; }

  struct Begin : Summing<1> {};
  WARPSOLVE_HD void element(Begin, const State&, std::int64_t j, Sums<1>& sums) const {
    const T x = vectors[1][j];
    store_elements(*this, j, {x, x});
    sums[0] += squared_magnitude(x);
  }
  WARPSOLVE_HD void then(Begin, State& s, const Sums<1>& sums) const {
    s.alpha = s.scale();
    s.beta = -1;
    s.v_squared = sums[0];
  }

  static Needs needs(const Recipe& /*recipe*/) { return {{1, column_vectors + (applies_operator ? 1 : 0)}}; }
  static GolubKahan on(const Operands<T>& o) {
    GolubKahan method{o.template state<State>(),
                      o.b,
                      o.row_vectors[0],
                      {o.column_vectors[0], o.x},
                      applies_operator ? o.column_vectors[column_vectors] : nullptr,
                      o.arrays};
    for (int k = 1; k < column_vectors; ++k) method.vectors[k + 1] = o.column_vectors[k];
    return method;
  }
  static auto iteration(const Operands<T>& o) {
    const GolubKahan m = on(o);
    if constexpr (applies_operator) {
      return std::tuple(m,
                        o.precondition(m.vectors[column_vectors - 1], m.z, phase<Precondition>(m, o.cols())));
    } else {
      return std::tuple(m);
    }
  }
  static auto start(const Operands<T>& o) {
    return std::tuple_cat(std::tuple(phase<BeginRows>(on(o), o.rows()), phase<Begin>(on(o), o.cols())),
                          iteration(o));
  }
  static void settle(auto& executor, const Operands<T>& o)
    requires(Solution::lags)
  {
    executor.each(o.cols(), typename Solution::Settle{&o.template state<State>()->solution, o.x,
                                                      o.column_vectors[Solution::directions]});
  }
};

template <class T, class Solution>
struct GolubKahanVariants {
  template <Bidiagonalised Kind>
  using Variant = std::type_identity<GolubKahan<T, Solution, Kind>>;

  static auto choose(const Recipe& recipe, auto use) {
    if (recipe.applies_operator) return use(Variant<Bidiagonalised::preconditioned>{});
    return recipe.general ? use(Variant<Bidiagonalised::general>{}) : use(Variant<Bidiagonalised::plain>{});
  }
};

/// The rotation that turns (a, b) into (length, 0).
struct Rotation {
  double length;
  double c;
  double s;

  static WARPSOLVE_HD Rotation of(double a, double b) {
    const double length = std::sqrt(a * a + b * b);
    const double inverse = 1 / length;
    return {length, a * inverse, b * inverse};
  }
};

}  // namespace warpsolve::detail
