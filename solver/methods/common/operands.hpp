// The memory and the operators that a method works on. A method is a struct with
//
//     State                            derived from MethodState
//     needs(recipe)                    its workspace
//     start(operands)                  the work that begins it, or begins it again, from x
//     iteration(operands)              the work of one iteration: see kernels/core/iteration.hpp
//     settle(executor, operands)       optional: Passes that bring x up to date
//
// and its file specialises Variants, to say which struct serves a recipe.
#pragma once

#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <warpsolve/options.hpp>

#include "kernels/core/iteration.hpp"
#include "solver/methods/common/control.hpp"

namespace warpsolve::detail {

/// What decides a method's variant and workspace.
struct Recipe {
  Method method = Method::landweber;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  bool general = false;  ///< There is more to the problem than A and b.
  bool cones = false;
  bool jacobi = false;            ///< TermArrays has an inverse diagonal.
  bool applies_operator = false;  ///< The preconditioner is one.
  int restart = 0;                ///< Or how many vectors of its basis are kept.
  bool keeps_basis = false;       ///< It only bidiagonalises, for a hybrid solve.
  int variation_axes = 0;
  int dual_steps = 0;  ///< Of total variation, in each iteration. It is even.
  bool prox = false;

  bool operator==(const Recipe&) const = default;
};

/// A method's workspace for one system, besides b and x. It has at least one column vector.
struct Needs {
  VectorCounts vectors{};
  std::size_t scratch_bytes = 0;
  std::size_t state_bytes = 0;  ///< The method leaves this to be filled in.
};

/// choose(recipe, use) returns use(std::type_identity<the method's struct>).
template <Method Name, class T>
struct Variants;

/// For a method that is one struct.
template <class Only>
struct OneVariant {
  static auto choose(const Recipe& /*recipe*/, auto use) { return use(std::type_identity<Only>{}); }
};

/// A cone, or a part of a long one, for one thread to project.
struct ConePiece {
  int first;
  int last;
  int head;
  int first_piece;  ///< Of the long cone that it is part of.
  int piece_count;  ///< 0 for a whole cone.
};

inline constexpr int most_axes = 4;

/// The grid of total variation, without its axes of length 1.
struct ImageShape {
  int axes = 0;
  std::array<int, most_axes> extents{};
  std::array<int, most_axes> strides{};

  [[nodiscard]] WARPSOLVE_HD bool has_next(int j, int axis) const {
    const unsigned span = extents[axis] * strides[axis];
    return (axis == 0 ? j : j % span) + strides[axis] < span;
  }
  bool operator==(const ImageShape&) const = default;
};

/// The rows, in the order that a pass over the subsets takes them. The factors are real, and of the scaled
/// problem.
struct Subsets {
  struct One {
    Matrix* matrix;
    std::int64_t first_row;
    const void* column_factors;  ///< One over each column's sum of magnitudes, or 0.
  };
  std::span<const One> each{};
  const int* order = nullptr;         ///< Null if there is one subset.
  const void* row_factors = nullptr;  ///< Likewise of each row.
};

/// What all systems share. Each array may be null. T is void where the scalar type is not known.
template <class T>
struct TermArrays {
  const RealOf<T>* weights = nullptr;
  const RealOf<T>* scaling = nullptr;  ///< D, which scales the columns.
  const T* inverse_diagonal = nullptr;
  const RealOf<T>* row_factors = nullptr;  ///< R. A square method then watches |R r| in place of |r|.
  const RealOf<T>* lower = nullptr;
  const RealOf<T>* upper = nullptr;
  const ConePiece* pieces = nullptr;  ///< Those of long cones come first.
  std::int64_t piece_count = 0;
  std::int64_t long_piece_count = 0;
  const RealOf<T>* l1_factors = nullptr;

  [[nodiscard]] WARPSOLVE_HD double l1(std::int64_t j, const Terms& terms) const {
    return l1_factors != nullptr ? l1_factors[j] * terms.l1_scale : terms.l1;
  }
  [[nodiscard]] WARPSOLVE_HD RealOf<T> weight(std::int64_t i) const {
    return weights != nullptr ? weights[i] : 1;
  }
  [[nodiscard]] WARPSOLVE_HD RealOf<T> factor(std::int64_t j) const {
    return scaling != nullptr ? scaling[j] : 1;
  }
  [[nodiscard]] WARPSOLVE_HD double row_weight(std::int64_t i) const {
    return row_factors != nullptr ? squared_magnitude(row_factors[i]) : 1;
  }
  template <class Value>
  [[nodiscard]] WARPSOLVE_HD Value jacobi(std::int64_t j, Value r) const {
    return inverse_diagonal != nullptr ? times(inverse_diagonal[j], r) : r;
  }

  bool operator==(const TermArrays&) const = default;
};

/// Vectors of one length, `pitch` elements apart.
template <class T>
struct Vectors {
  T* data = nullptr;
  std::int64_t pitch = 0;
  int count = 0;

  T* operator[](int k) const {
    if (k >= count) throw std::logic_error("a method uses more vectors than it declares");
    return data + k * pitch;
  }
  bool operator==(const Vectors&) const = default;
};

template <class T>
struct Operands {
  int system = 0;
  Recipe recipe{};
  Operator* matrix = nullptr;
  Operator* preconditioner = nullptr;        ///< It applies M^-1.
  std::array<std::uint64_t, 2> revisions{};  ///< Of those two, or of the matrix and its subsets.
  TermArrays<T> arrays{};
  ImageShape image{};
  Operator* prox = nullptr;  ///< It works in place, in the user's units.
  const Subsets* subsets = nullptr;

  void* state_memory = nullptr;
  T* b = nullptr;
  T* x = nullptr;
  Vectors<T> row_vectors{};
  Vectors<T> column_vectors{};
  void* scratch = nullptr;
  T* spare = nullptr;               ///< A column vector for measuring x, where that needs one.
  T* gradient = nullptr;            ///< Where a measurement leaves it, if anywhere.
  double* piece_squares = nullptr;  ///< One for each piece of a long cone.

  [[nodiscard]] std::int64_t rows() const { return recipe.rows; }
  [[nodiscard]] std::int64_t cols() const { return recipe.cols; }
  template <class State>
  [[nodiscard]] State* state() const {
    return static_cast<State*>(state_memory);
  }

  [[nodiscard]] Apply<T> multiply(const T* in, T* out) const {
    return {matrix, Direction::forward, {done(), in, out}};
  }
  [[nodiscard]] Apply<T> multiply_adjoint(const T* in, T* out) const {
    return {matrix, Direction::adjoint, {done(), in, out}};
  }
  /// out = M^-1 in, and then `after`, if the preconditioner is an operator.
  template <class... Work>
  [[nodiscard]] auto precondition(const T* in, T* out, const Work&... after) const {
    return when(recipe.applies_operator, Apply<T>{preconditioner, Direction::forward, {done(), in, out}},
                after...);
  }

  bool operator==(const Operands&) const = default;

 private:
  [[nodiscard]] const bool* done() const { return &state<MethodState<T>>()->done; }
};

template <class T>
TermArrays<T> typed(const TermArrays<void>& a) {
  const auto reals = [](const void* array) { return static_cast<const RealOf<T>*>(array); };
  return {reals(a.weights),
          reals(a.scaling),
          static_cast<const T*>(a.inverse_diagonal),
          reals(a.row_factors),
          reals(a.lower),
          reals(a.upper),
          a.pieces,
          a.piece_count,
          a.long_piece_count,
          reals(a.l1_factors)};
}

template <class T>
Operands<T> typed(const Operands<void>& o) {
  const auto vectors = [](const Vectors<void>& v) {
    return Vectors<T>{static_cast<T*>(v.data), v.pitch, v.count};
  };
  return {o.system,
          o.recipe,
          o.matrix,
          o.preconditioner,
          o.revisions,
          typed<T>(o.arrays),
          o.image,
          o.prox,
          o.subsets,
          o.state_memory,
          static_cast<T*>(o.b),
          static_cast<T*>(o.x),
          vectors(o.row_vectors),
          vectors(o.column_vectors),
          o.scratch,
          static_cast<T*>(o.spare),
          static_cast<T*>(o.gradient),
          o.piece_squares};
}

}  // namespace warpsolve::detail
