#pragma once

#include <cstdint>

namespace warpsolve::detail {

inline constexpr int warp_size = 32;

/// Enough for a 27-point stencil, and few enough for a thread to hold a row in registers.
inline constexpr int most_diagonals = 32;

/// What the planner knows of a matrix, or of one row block of it.
struct MatrixStatistics {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;
  int scalar_bytes = 0;
  std::int64_t longest_row = 0;
  int diagonals = 0;  ///< How many hold entries; 0 stands for more than most_diagonals.

  [[nodiscard]] std::int64_t csr_bytes() const { return nnz * (scalar_bytes + 4) + (rows + 1) * 4; }
};

/// A one-pass layout may hold 1.3 times the CSR's bytes. Padding beyond that would also eat its gain.
inline bool is_lean(std::int64_t bytes, const MatrixStatistics& matrix) {
  return 10 * bytes <= 13 * matrix.csr_bytes();
}

}  // namespace warpsolve::detail
