#include "kernels/plan/bitmap_shape.hpp"

#include <algorithm>

namespace warpsolve::detail {

TileGrid tile_grid(const MatrixStatistics& matrix) {
  return {static_cast<int>(ceil_div(matrix.rows, tile_rows_for(matrix.scalar_bytes))),
          static_cast<int>(ceil_div(matrix.cols, tile_columns))};
}

double tile_fill(const MatrixStatistics& matrix) {
  const double cells = static_cast<double>(tile_grid(matrix).count()) * tile_rows_for(matrix.scalar_bytes) * tile_columns;
  return cells > 0 ? static_cast<double>(matrix.nnz) / cells : 0;
}

std::optional<BitmapShape> bitmap_shape(const MatrixStatistics& matrix, const DeviceFacts& device) {
  const TileGrid tiles = tile_grid(matrix);
  if (tiles.count() == 0) return std::nullopt;
  const int blocks = device.multiprocessors * bitmap_blocks_per_multiprocessor(matrix.scalar_bytes);
  BitmapShape shape;
  shape.strips = ceil_div(tiles.across, bitmap_warps);
  if (shape.strips > blocks || (shape.strips > 1 && !device.cooperative_launch)) return std::nullopt;
  shape.across = ceil_div(tiles.across, shape.strips);
  shape.down = bitmap_warps / shape.across;
  // Each group adds a copy of g to write and read, so it should have a few batches to show for that.
  constexpr int fewest_batches = 2;
  shape.groups = std::clamp(tiles.down / (shape.down * fewest_batches), 1, blocks / shape.strips);
  return shape;
}

}  // namespace warpsolve::detail
