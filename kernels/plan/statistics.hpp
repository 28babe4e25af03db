#pragma once

#include <cstdint>

#include "kernels/core/packing.hpp"

namespace warpsolve::detail {

inline constexpr int warp_size = 32;

/// Enough for a 27-point stencil, and few enough for a thread to hold a row in registers.
inline constexpr int most_diagonals = 32;

/// A row of a stacked penalty, such as an identity, a gradient or a Laplacian, has no more entries.
inline constexpr int longest_penalty_row = 8;

/// The least that a GPU fetches.
inline constexpr int sector_bytes = 32;

/// How a matrix's entries meet x, from a sample.
struct Locality {
  double sectors = 0;   ///< Of x, that a run of nearby entries touches, for each entry.
  double columns = 0;   ///< Likewise.
  double crowding = 0;  ///< The share of the entries that lie in the fullest column, if that stands out.
  /// The shares of entries that lie in another cache line than the same entry of the row above, and that do
  /// not lie just after it.
  double jumps = 0;
  double strays = 0;
};

/// What the planner knows of a matrix, or of one row block of it.
struct MatrixStatistics {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;
  int scalar_bytes = 0;
  std::int64_t longest_row = 0;
  int diagonals = 0;  ///< How many hold entries; 0 stands for more than most_diagonals.
  Packing packing = Packing::whole;
  Locality locality{};
  /// The rows before the first that is longer than longest_penalty_row, and after the last.
  std::int64_t head_rows = 0;
  std::int64_t tail_rows = 0;

  [[nodiscard]] int value_bytes() const { return stored_bytes(packing, scalar_bytes); }
  [[nodiscard]] std::int64_t csr_bytes() const { return nnz * (scalar_bytes + 4) + (rows + 1) * 4; }
};

/// In the CSR's bytes. Padding beyond these would also eat a layout's gain.
inline constexpr double most_bytes_of_one_pass = 1.3;
inline constexpr double most_bytes_of_a_product = 1.1;

inline bool is_lean(std::int64_t bytes, const MatrixStatistics& matrix) {
  return static_cast<double>(bytes) <= most_bytes_of_one_pass * static_cast<double>(matrix.csr_bytes());
}

}  // namespace warpsolve::detail
