// How a matrix is spread over the chip, to stay there for a whole batch of iterations.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/plan/bitmap_shape.hpp"

namespace warpsolve::detail {

/// One block to a multiprocessor, with 128 registers a thread.
inline constexpr int resident_threads = 512;
/// The last warp keeps the method's scalars while the others wait for vectors.
inline constexpr int resident_workers = resident_threads - warp_size;
/// Set aside for a method's state and sums.
inline constexpr int resident_static_bytes = 21 << 10;

/// x and then t, and four for the warps' partial sums: each a scalar for every thread, in shared memory.
inline constexpr int resident_bitmap_arrays = 5;
/// As many partial sums as a thread has registers to wait for.
WARPSOLVE_HD constexpr int values_in_flight(int scalar_bytes) { return scalar_bytes == 16 ? 7 : 14; }

/// Each warp holds `depth` tiles, one under another: the first in registers and the rest in shared memory.
struct ResidentBitmapShape : BitmapShape {
  int depth = 1;
  int height = 0;  ///< Rows to a block.

  [[nodiscard]] WARPSOLVE_HD int width() const { return across * tile_columns; }
  [[nodiscard]] int shared_scalars() const {
    return resident_bitmap_arrays * resident_threads + height / depth * (depth - 1) * width() + height;
  }
};

/// The fastest shape, or none if the matrix does not fit.
std::optional<ResidentBitmapShape> resident_bitmap_shape(const MatrixStatistics& matrix,
                                                         const DeviceFacts& device);

/// A value and a column of A, the same of its adjoint, and one product.
constexpr int resident_entry_bytes(int scalar_bytes) { return 3 * scalar_bytes + 8; }

/// A quick bound, which uneven rows may still defeat.
bool may_reside_as_rows(const MatrixStatistics& matrix, const DeviceFacts& device);

/// Block k owns rows row_bounds[k] up to row_bounds[k + 1], and likewise columns.
struct ResidentRowsShape {
  std::vector<int> row_bounds;
  std::vector<int> column_bounds;
  int entries = 0;  ///< No block has more, of A or of its adjoint.
};

/// Takes the offsets of A and of its adjoint.
std::optional<ResidentRowsShape> resident_rows_shape(const std::vector<int>& row_offsets,
                                                     const std::vector<int>& column_offsets, int scalar_bytes,
                                                     const DeviceFacts& device);

}  // namespace warpsolve::detail
