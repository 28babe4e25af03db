// The arrays of the diagonal layout, between their builder and their kernels.
#pragma once

#include <cstdint>

#include "kernels/cuda/codebook.hpp"
#include "kernels/cuda/layout.hpp"

namespace warpsolve::detail::cuda {

/// A diagonal is stored whole, with zeros where it has no entry. If it mirrors another, it points into that
/// one. If all its entries are equal, it has only a bit in each row.
template <class T>
struct Diagonals {
  int rows;
  unsigned cols;
  int count;
  unsigned constant;        ///< A bit for each such diagonal.
  unsigned conjugated;      ///< Likewise, for mirrors.
  const unsigned* present;  ///< For each row, the constant diagonals that have an entry in it.
  void* values;
  Codebook<T> codebook;
  int offsets[most_diagonals];
  std::int64_t starts[most_diagonals];  ///< Diagonal d's entry in row i is at starts[d] + i.
  T constants[most_diagonals];

  /// Negative indices wrap to beyond any dimension, so one comparison tests both ends.
  [[nodiscard]] WARPSOLVE_HD unsigned column(int d, int row) const {
    return static_cast<unsigned>(row) + offsets[d];
  }
  [[nodiscard]] WARPSOLVE_HD bool has_column(unsigned j) const { return j < cols; }
};

template <class T>
struct DiagonalStorage {
  Diagonals<T> matrix{};
  OwnedCodebook<T> codebook{};
  Buffer<char> values{};
  Buffer<unsigned> present{};
};

template <class T>
DiagonalStorage<T> build_diagonals(const Blueprint<T>& blueprint);

}  // namespace warpsolve::detail::cuda
