#include "kernels/plan/resident_shape.hpp"

#include <algorithm>

namespace warpsolve::detail {
namespace {

/// Runs of at most resident_workers rows and `entries` entries. Empty if a row is longer.
std::vector<int> cut_into_runs(const std::vector<int>& offsets, int entries) {
  const auto rows = static_cast<int>(offsets.size()) - 1;
  std::vector<int> bounds{0};
  while (bounds.back() < rows) {
    const int first = bounds.back();
    const auto limit = offsets.begin() + std::min(rows, first + resident_workers) + 1;
    const auto last =
        std::upper_bound(offsets.begin() + first, limit, offsets[first] + entries) - 1 - offsets.begin();
    if (last == first) return {};
    bounds.push_back(static_cast<int>(last));
  }
  return bounds;
}

int most_block_entries(int scalar_bytes, const DeviceFacts& device) {
  return static_cast<int>(device.shared_bytes_per_block - resident_static_bytes) /
         resident_entry_bytes(scalar_bytes) / resident_workers * resident_workers;
}

}  // namespace

std::optional<ResidentBitmapShape> resident_bitmap_shape(const MatrixStatistics& matrix,
                                                         const DeviceFacts& device) {
  const TileGrid tiles = tile_grid(matrix);
  if (tiles.count() == 0 || !device.cooperative_launch) return std::nullopt;
  constexpr int deepest = 4;
  std::optional<ResidentBitmapShape> best;
  // In trips to L2: an exchange, its further batches, its bytes, and each level of tiles in shared memory.
  const auto trips = [&](const ResidentBitmapShape& shape) {
    const auto exchange = [&](int senders, int length) {
      return senders == 1 ? 0
                          : 1 + ceil_div(senders, values_in_flight(matrix.scalar_bytes)) +
                                senders * length * matrix.scalar_bytes / 2e4;
    };
    return exchange(shape.grid_columns, shape.height) + exchange(shape.grid_rows, shape.width()) +
           3.0 * shape.depth;
  };
  for (int depth = 1; depth <= deepest; ++depth) {
    for (int across = 1; across * tile_columns <= resident_threads; across *= 2) {
      const int down = resident_threads / warp_size / across;
      const ResidentBitmapShape shape{
          {ceil_div(tiles.across, across), ceil_div(tiles.down, down * depth), across, down},
          depth,
          depth * down * tile_rows_for(matrix.scalar_bytes)};
      const bool fits =
          static_cast<std::int64_t>(shape.grid_columns) * shape.grid_rows <= device.multiprocessors &&
          shape.shared_scalars() * matrix.scalar_bytes + resident_static_bytes <=
              device.shared_bytes_per_block;
      if (fits && (!best || trips(shape) < trips(*best))) best = shape;
    }
  }
  return best;
}

bool may_reside_as_rows(const MatrixStatistics& matrix, const DeviceFacts& device) {
  const std::int64_t workers = static_cast<std::int64_t>(resident_workers) * device.multiprocessors;
  const std::int64_t entries = most_block_entries(matrix.scalar_bytes, device);
  return device.cooperative_launch && std::max(matrix.rows, matrix.cols) <= workers &&
         matrix.nnz <= device.multiprocessors * entries && matrix.longest_row <= entries;
}

std::optional<ResidentRowsShape> resident_rows_shape(const std::vector<int>& row_offsets,
                                                     const std::vector<int>& column_offsets, int scalar_bytes,
                                                     const DeviceFacts& device) {
  // More blocks gather sooner, but every block reads every other's sums.
  const int most = most_block_entries(scalar_bytes, device);
  const int fewest = std::min(most, 2 * resident_workers);
  for (int entries = fewest; entries <= most; entries += resident_workers) {
    ResidentRowsShape shape{cut_into_runs(row_offsets, entries), cut_into_runs(column_offsets, entries),
                            entries};
    const auto bounds = std::max({std::ssize(shape.row_bounds), std::ssize(shape.column_bounds), 2L});
    if (shape.row_bounds.empty() || shape.column_bounds.empty() || bounds - 1 > device.multiprocessors)
      continue;
    shape.row_bounds.resize(bounds, shape.row_bounds.back());
    shape.column_bounds.resize(bounds, shape.column_bounds.back());
    return shape;
  }
  return std::nullopt;
}

}  // namespace warpsolve::detail
