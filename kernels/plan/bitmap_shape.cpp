#include "kernels/plan/bitmap_shape.hpp"

#include <algorithm>

namespace warpsolve::detail {

namespace {

constexpr int reserved_bytes = 3072;  // The driver's kilobyte, and the kernel's own sums.

}  // namespace

TileGrid tile_grid(const MatrixStatistics& matrix) {
  return {static_cast<int>(ceil_div(matrix.rows, tile_rows_for(matrix.scalar_bytes))),
          static_cast<int>(ceil_div(matrix.cols, tile_columns))};
}

double tile_fill(const MatrixStatistics& matrix) {
  const double cells =
      static_cast<double>(tile_grid(matrix).count()) * tile_rows_for(matrix.scalar_bytes) * tile_columns;
  return cells > 0 ? static_cast<double>(matrix.nnz) / cells : 0;
}

std::optional<BitmapShape> bitmap_shape(const MatrixStatistics& matrix, const DeviceFacts& device) {
  const TileGrid tiles = tile_grid(matrix);
  if (tiles.count() == 0) return std::nullopt;
  const BitmapStaging fullest{
      record_units_for(tile_rows_for(matrix.scalar_bytes) * tile_columns, matrix.scalar_bytes)};
  const int warps =
      std::min<int>(bitmap_warps, (device.shared_bytes_per_block - reserved_bytes) / fullest.bytes(1));
  const int blocks =
      device.multiprocessors *
      std::min<int>(bitmap_blocks_per_multiprocessor(matrix.scalar_bytes),
                    device.shared_bytes_per_multiprocessor / (fullest.bytes(warps) + reserved_bytes));
  BitmapShape shape;
  shape.grid_columns = ceil_div(tiles.across, warps);
  if (shape.grid_columns > blocks || (shape.grid_columns > 1 && !device.cooperative_launch))
    return std::nullopt;
  shape.across = ceil_div(tiles.across, shape.grid_columns);
  shape.down = warps / shape.across;
  // Each grid row adds a copy of g to write and read, so it should have a few batches to show for that.
  constexpr int fewest_batches = 2;
  shape.grid_rows = std::clamp(tiles.down / (shape.down * fewest_batches), 1, blocks / shape.grid_columns);
  return shape;
}

BitmapStaging bitmap_staging(const BitmapShape& shape, int record_units, const DeviceFacts& device) {
  const BitmapStaging two{record_units, 2};
  const std::int64_t bytes = two.bytes(shape.across * shape.down) + reserved_bytes;
  const bool fits =
      bytes <= device.shared_bytes_per_block &&
      bytes * ceil_div(shape.blocks(), device.multiprocessors) <= device.shared_bytes_per_multiprocessor;
  return fits ? two : BitmapStaging{record_units, 1};
}

}  // namespace warpsolve::detail
