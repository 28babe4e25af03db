// The memory that a method works on. A method is a struct with
//
//     row_vectors, column_vectors      how many it needs besides b and x
//     start(operands)                  the stages that begin it, or begin it again, from x
//     iteration(operands)              the stages of one iteration
//     settle(operands)                 optional: a Pass over the columns that brings x up to date
#pragma once

#include <tuple>

#include "solver/methods/control.hpp"

namespace warpsolve::detail {

/// A cone, or a part of a long one, for one thread to project.
struct ConePiece {
  int first;
  int last;
  int head;
  int first_piece;  ///< Of the long cone that it is part of.
  int piece_count;  ///< 0 for a whole cone.
};

/// What all right-hand sides share. Each array may be null.
template <class T>
struct TermArrays {
  const RealOf<T>* weights = nullptr;
  const RealOf<T>* scaling = nullptr;  ///< D, which scales the columns.
  const T* inverse_diagonal = nullptr;
  const RealOf<T>* lower = nullptr;
  const RealOf<T>* upper = nullptr;
  const ConePiece* pieces = nullptr;  ///< Those of long cones come first.
  std::int64_t piece_count = 0;
  std::int64_t long_piece_count = 0;

  [[nodiscard]] WARPSOLVE_HD RealOf<T> weight(std::int64_t i) const {
    return weights != nullptr ? weights[i] : 1;
  }
  [[nodiscard]] WARPSOLVE_HD RealOf<T> factor(std::int64_t j) const {
    return scaling != nullptr ? scaling[j] : 1;
  }
  [[nodiscard]] WARPSOLVE_HD T jacobi(std::int64_t j, T r) const {
    return inverse_diagonal != nullptr ? times(inverse_diagonal[j], r) : r;
  }
};

template <class T>
struct Operands {
  static constexpr std::size_t state_bytes = 768;
  static constexpr std::size_t state_alignment = 16;

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  void* state_memory = nullptr;
  const T* b = nullptr;
  T* x = nullptr;
  std::array<T*, 2> row_vectors{};
  std::array<T*, 6> column_vectors{};
  double* piece_squares = nullptr;  ///< One for each piece of a long cone.
  TermArrays<T> arrays{};

  template <class State>
  [[nodiscard]] State* state() const {
    static_assert(sizeof(State) <= state_bytes && alignof(State) <= state_alignment);
    return static_cast<State*>(state_memory);
  }
};

}  // namespace warpsolve::detail
