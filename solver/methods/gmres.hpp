// Flexible GMRES for a square A, restarted, and preconditioned on the right so that it minimises the true
// |r|: Saad, "A flexible inner-outer preconditioned GMRES algorithm". The preconditioner may change from one
// iteration to the next. A short restart can stall for good, and on a singular matrix the answer is not the
// least-norm one.
//
//     z = M^-1 v_j        w = A z        h = (2 I - V^H V) V^H w        v_j+1 = w - V h
//
// That h is what classical Gram-Schmidt gives when it is run twice, yet the basis is read twice and not four
// times: the pass that forms V^H w also forms the newest column of V^H V. Basis vectors are stored as they
// come, with their lengths kept apart. A restart takes its residual from the basis, and so needs no product.
#pragma once

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

/// The small least-squares problem of one cycle, which lives in the method's scratch. Its triangle is kept
/// by Givens rotations [conj(c) s; -s c], with s real.
template <class T>
struct Hessenberg {
  using Wide = WideOf<T>;

  Wide* memory;
  int restart;

  static constexpr int vector_count = 8;
  static constexpr std::int64_t room(int restart) {
    return std::int64_t{2 * restart + vector_count} * (restart + 1);
  }

  /// Column j of the triangle, and column j of V^H V down to its diagonal.
  [[nodiscard]] WARPSOLVE_HD Wide* column(int j) const { return vector(vector_count + j); }
  [[nodiscard]] WARPSOLVE_HD Wide* gram(int j) const { return vector(vector_count + restart + j); }
  [[nodiscard]] WARPSOLVE_HD Wide* cosines() const { return vector(0); }
  [[nodiscard]] WARPSOLVE_HD double* sines() const { return reinterpret_cast<double*>(vector(1)); }
  [[nodiscard]] WARPSOLVE_HD Wide* rhs() const { return vector(2); }
  [[nodiscard]] WARPSOLVE_HD Wide* solution() const { return vector(3); }
  /// What of the solution is in x already.
  [[nodiscard]] WARPSOLVE_HD Wide* applied() const { return vector(4); }
  /// One over the length of each stored basis vector, or 0 for a vector of zeros.
  [[nodiscard]] WARPSOLVE_HD double* inverse_lengths() const { return reinterpret_cast<double*>(vector(5)); }
  /// Of the stored vectors: those that the next basis vector is made from, and those that update x.
  [[nodiscard]] WARPSOLVE_HD T* coefficients() const { return reinterpret_cast<T*>(vector(6)); }
  [[nodiscard]] WARPSOLVE_HD T* steps() const { return reinterpret_cast<T*>(vector(7)); }

  /// Rotates column j, whose entry below the diagonal is given, into the triangle. Returns its squared norm,
  /// or a NaN if it depends on the others.
  [[nodiscard]] WARPSOLVE_HD double add_column(int j, double below, double& residual) const {
    Wide* const h = column(j);
    Wide carried = h[0];
    double squared = below * below + squared_magnitude(carried);
    for (int k = 0; k < j; ++k) {
      const Wide next = h[k + 1];
      squared += squared_magnitude(next);
      h[k] = times(conjugate(cosines()[k]), carried) + sines()[k] * next;
      carried = times(cosines()[k], next) - sines()[k] * carried;
    }
    const double pivot = std::sqrt(squared_magnitude(carried) + below * below);
    if (!(pivot > 4 * epsilon<T> * std::sqrt(squared))) return not_formed;
    h[j] = make_scalar<Wide>(pivot, 0);
    cosines()[j] = (1 / pivot) * carried;
    sines()[j] = below / pivot;
    rhs()[j] = residual * conjugate(cosines()[j]);
    applied()[j] = {};
    residual *= -sines()[j];
    return squared;
  }

  /// By back substitution, and sets the steps. Returns |solution|^2 / |rhs|^2, which the inverse's squared
  /// norm is at least.
  [[nodiscard]] WARPSOLVE_HD double solve(int size) const {
    Wide* const y = solution();
    double rhs_squared = 0;
    double y_squared = 0;
    for (int k = size - 1; k >= 0; --k) {
      Wide sum = rhs()[k];
      rhs_squared += squared_magnitude(sum);
      for (int later = k + 1; later < size; ++later) sum = sum - times(column(later)[k], y[later]);
      y[k] = (1 / real_part(column(k)[k])) * sum;
      y_squared += squared_magnitude(y[k]);
      steps()[k] = convert<T>(inverse_lengths()[k] * (y[k] - applied()[k]));
    }
    return y_squared / rhs_squared;
  }

  /// Sets the coefficients that make the residual from size + 1 basis vectors.
  WARPSOLVE_HD void unwind(int size, double residual) const {
    for (int k = size - 1; k >= 0; --k) {
      coefficients()[k + 1] = convert<T>((residual * inverse_lengths()[k + 1]) * conjugate(cosines()[k]));
      residual *= -sines()[k];
    }
    coefficients()[0] = convert<T>(make_scalar<Wide>(residual * inverse_lengths()[0], 0));
  }

 private:
  [[nodiscard]] WARPSOLVE_HD Wide* vector(int k) const { return memory + std::int64_t{k} * (restart + 1); }
};

template <class T>
struct Gmres {
  using Real = RealOf<T>;
  using Wide = WideOf<T>;
  struct State : MethodState<T> {
    BasisScalars<T> basis;  ///< Its size is one more than the cycle's iterations so far.
    Real matrix_scale;
    bool cycle_ended;
    double residual;  ///< With a sign.
    double cycle_start;
    double x_squared;
  };

  State* state;
  const T* b;
  T *x, *w;
  T* z;     ///< What A multiplies.
  T* next;  ///< Where the newest basis vector is copied: z, or the preconditioner's input.
  T* basis;
  T* directions;  ///< Each z of the cycle if the preconditioner is an operator, and otherwise null.
  bool varies;    ///< The preconditioner is a callback, and so may.
  std::int64_t pitch;
  Hessenberg<T> small;
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD Wide* inner_products() const {
    return small.memory + Hessenberg<T>::room(small.restart);
  }

  /// One element for each basis vector. It finds h.
  struct Project : Summing<0> {};
  WARPSOLVE_HD void element(Project, const State& s, std::int64_t index, Sums<0>&) const {
    const auto k = static_cast<int>(index);
    const int j = s.basis.size - 1;
    if (k > j) return;
    const double* const inverse = small.inverse_lengths();
    const auto with_w = [&](int l) { return inverse[l] * inner_products()[2 * l]; };
    const auto with_last = [&](int l) { return inverse[l] * inner_products()[2 * l + 1]; };
    const auto gram = [&](int row, int column) {
      return column == j ? with_last(row) : small.gram(column)[row];
    };
    Wide h = 2.0 * with_w(k);
    for (int l = 0; l <= j; ++l) h = h - times(l < k ? conjugate(gram(l, k)) : gram(k, l), with_w(l));
    small.gram(j)[k] = with_last(k);
    small.column(j)[k] = h;
    small.coefficients()[k] = convert<T>((-s.terms.unit * inverse[k]) * h);
  }

  struct Orthogonalise : Summing<1> {};
  WARPSOLVE_HD void element(Orthogonalise, const State& s, std::int64_t i, Sums<1>& sums) const {
    const int size = s.basis.size;
    const T image = (static_cast<Real>(s.terms.unit) * s.basis.factor) * (s.scale() * w[i]);
    const T v = combination(basis, small.coefficients(), size, i, image);
    if (directions != nullptr) directions[(size - 1) * pitch + i] = z[i];
    append(size, i, v, sums[0]);
  }
  WARPSOLVE_HD void then(Orthogonalise, State& s, const Sums<1>& sums) const {
    const int size = s.basis.size;
    const double below = std::sqrt(sums[0]) / s.terms.unit;
    const double column_squared = small.add_column(size - 1, below, s.residual);
    if (!is_finite(column_squared)) return s.stop(Outcome::broke_down);
    s.condition.add_bounds(column_squared, 1 / squared_magnitude(small.column(size - 1)[size - 1]));
    grow_basis(s, sums[0]);
    s.cycle_ended = size == small.restart || below <= epsilon<T> * std::sqrt(column_squared);
    if (s.cycle_ended) {
      s.condition.add_bounds(0, small.solve(size));
      small.unwind(size, s.residual);
    }
    s.observe({s.residual * s.residual, not_formed}, s.residual * s.residual, s.x_squared);
  }

  struct Restart : Summing<2> {};
  [[nodiscard]] WARPSOLVE_HD bool skips(Restart, const State& s) const { return !s.cycle_ended; }
  WARPSOLVE_HD void element(Restart, const State& s, std::int64_t i, Sums<2>& sums) const {
    const T r = combination(basis, small.coefficients(), s.basis.size, i, T{});
    sums[1] += squared_magnitude(update_x(s.basis.size - 1, i));
    append(0, i, r, sums[0]);
  }
  WARPSOLVE_HD void then(Restart, State& s, const Sums<2>& sums) const {
    // The next cycle would be this one again, unless the preconditioner changes.
    const bool stalled = !varies && std::fabs(s.residual) >= (1 - epsilon<T>)*s.cycle_start;
    begin_cycle(s, sums);
    if (stalled) s.stop(Outcome::stalled);
    if (!(sums[0] > 0)) s.stop(Outcome::rounded);
  }

  struct Begin : Summing<2> {};
  WARPSOLVE_HD void element(Begin, const State& s, std::int64_t i, Sums<2>& sums) const {
    sums[1] += squared_magnitude(x[i]);
    append(0, i, b[i] - s.scale() * w[i], sums[0]);
  }
  WARPSOLVE_HD void then(Begin, State& s, const Sums<2>& sums) const {
    s.matrix_scale = s.scale();
    begin_cycle(s, sums);
    s.observe({sums[0], not_formed}, sums[0], sums[1]);
  }

  /// Of one element.
  struct SolveSoFar {
    using Totals = Sums<0>;
    Gmres method;

    WARPSOLVE_HD void element(std::int64_t /*i*/, Totals& /*sums*/) const {
      method.state->condition.add_bounds(0, method.small.solve(method.state->basis.size - 1));
    }
  };
  /// It leaves the cycle as it is, so that it can go on.
  struct Settle {
    using Totals = Sums<1>;
    Gmres method;

    WARPSOLVE_HD void element(std::int64_t i, Totals& sums) const {
      sums[0] += squared_magnitude(method.update_x(method.state->basis.size - 1, i));
    }
    WARPSOLVE_HD void then(const Totals& sums) const {
      method.state->x_squared = sums[0];
      for (int k = 0; k + 1 < method.state->basis.size; ++k) {
        method.small.applied()[k] = method.small.solution()[k];
        method.small.steps()[k] = {};
      }
    }
  };

  /// `sum`, plus element i of the first `count` vectors times their coefficients.
  [[nodiscard]] WARPSOLVE_HD T combination(const T* vectors, const T* coefficients, int count, std::int64_t i,
                                           T sum) const {
    constexpr int in_flight = 4;
    int k = 0;
    for (; k + in_flight <= count; k += in_flight) {
      std::array<T, in_flight> terms;
      for (int u = 0; u < in_flight; ++u) terms[u] = vectors[(k + u) * pitch + i];
      for (int u = 0; u < in_flight; ++u) sum = multiply_add(coefficients[k + u], terms[u], sum);
    }
    for (; k < count; ++k) sum = multiply_add(coefficients[k], vectors[k * pitch + i], sum);
    return sum;
  }
  [[nodiscard]] WARPSOLVE_HD T update_x(int count, std::int64_t i) const {
    const T change = combination(directions != nullptr ? directions : basis, small.steps(), count, i, T{});
    return x[i] = finite_or(x[i] + arrays.jacobi(i, change), x[i]);
  }
  WARPSOLVE_HD void append(int k, std::int64_t i, T v, double& squared) const {
    squared += squared_magnitude(v);
    next[i] = arrays.jacobi(i, v);
    basis[k * pitch + i] = v;
  }
  WARPSOLVE_HD void grow_basis(State& s, double squared) const {
    const double inverse = squared > 0 ? 1 / std::sqrt(squared) : 0;
    s.basis.factor = static_cast<Real>(inverse);
    small.inverse_lengths()[s.basis.size++] = s.basis.factor;
  }
  WARPSOLVE_HD void begin_cycle(State& s, const Sums<2>& sums) const {
    s.basis.size = 0;
    grow_basis(s, sums[0]);
    s.cycle_ended = false;
    s.residual = s.cycle_start = std::sqrt(sums[0]);
    s.x_squared = sums[1];
  }

  static Needs needs(const Recipe& recipe) {
    const int m = recipe.restart;
    return {{0, 3 + m + (recipe.applies_operator ? 1 + m : 0)},
            (Hessenberg<T>::room(m) + InnerProducts<T>::room(recipe.cols, m)) * sizeof(Wide)};
  }
  static Gmres on(const Operands<T>& o) {
    const auto& v = o.column_vectors;
    const int m = o.recipe.restart;
    const bool flexible = o.recipe.applies_operator;
    return {o.template state<State>(),
            o.b,
            o.x,
            v[0],
            v[1],
            flexible ? v[3 + m] : v[1],
            v[2],
            flexible ? v[4 + m] : nullptr,
            flexible && o.preconditioner->facts().matrix_free,
            v.pitch,
            {static_cast<Wide*>(o.scratch), m},
            o.arrays};
  }
  static auto start(const Operands<T>& o) {
    const Gmres m = on(o);
    return std::tuple(o.multiply(m.x, m.w), phase<Begin>(m, o.cols()));
  }
  static auto iteration(const Operands<T>& o) {
    const Gmres m = on(o);
    const InnerProducts<T> with_basis{&m.state->done,    &m.state->basis, m.basis, m.pitch,
                                      o.cols(),          m.small.restart, m.w,     &m.state->matrix_scale,
                                      m.inner_products()};
    return std::tuple(phase<Restart>(m, o.cols()), o.precondition(m.next, m.z), o.multiply(m.z, m.w),
                      with_basis, phase<Project>(m, m.small.restart), phase<Orthogonalise>(m, o.cols()));
  }
  static void settle(auto& executor, const Operands<T>& o) {
    executor.each(1, SolveSoFar{on(o)});
    executor.each(o.cols(), Settle{on(o)});
  }
};

template <class T>
struct Variants<Method::gmres, T> : OneVariant<Gmres<T>> {};

}  // namespace warpsolve::detail
