// The arrays of the diagonal layout, as its kernels see them.
#pragma once

#include <cstdint>

#include "kernels/plan/wavefront_shape.hpp"

namespace warpsolve::detail::cuda {

template <class T>
struct Diagonals {
  int rows;
  int cols;
  int count;
  std::int64_t pitch;
  T* values;  ///< Diagonal d's entry in row i is at d * pitch + i; zero where there is none.
  int offsets[most_diagonals];

  /// Negative indices wrap to beyond any dimension, so one comparison tests both ends.
  [[nodiscard]] WARPSOLVE_HD unsigned column(int d, int row) const { return static_cast<unsigned>(row) + offsets[d]; }
  [[nodiscard]] WARPSOLVE_HD bool has_column(unsigned j) const { return j < static_cast<unsigned>(cols); }
};

/// Between sweeps, both arrays are zero.
template <class T>
struct Wavefront {
  Diagonals<T> matrix;
  WavefrontShape shape;
  T* ring;
  unsigned* arrivals;  ///< How many blocks have finished each wave.
};

}  // namespace warpsolve::detail::cuda
