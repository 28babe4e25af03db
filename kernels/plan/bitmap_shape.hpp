// The geometry of the bitmap layout. A tile is what one warp holds: a few rows of 128 columns, which make a
// few dozen runs of 32 cells, a cell to each lane. A mask marks each run's entries, and only those are
// stored.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

inline constexpr int lane_columns = 4;
inline constexpr int tile_columns = lane_columns * warp_size;

/// A lane's cells take at most 64 registers.
WARPSOLVE_HD constexpr int tile_rows_for(int scalar_bytes) { return scalar_bytes == 16 ? 4 : 8; }

/// Values are stored by run and then by lane, which is CSR's order.
struct Cell {
  int run;
  int lane;
};
WARPSOLVE_HD constexpr Cell cell_at(int row, int column) {
  return {row * lane_columns + column / warp_size, column % warp_size};
}

struct TileGrid {
  int down = 0;
  int across = 0;
  [[nodiscard]] WARPSOLVE_HD std::int64_t count() const { return static_cast<std::int64_t>(down) * across; }
};
TileGrid tile_grid(const MatrixStatistics& matrix);

/// The share of the tiles' cells that hold entries.
double tile_fill(const MatrixStatistics& matrix);

/// A tile is stored as a record: this, and then its values.
struct alignas(16) TileHeader {
  std::uint32_t masks[warp_size];
  std::uint16_t first_value[warp_size];
};

/// Records are placed and copied in these.
struct alignas(16) RecordUnit {
  unsigned words[4];
};
inline constexpr int header_units = sizeof(TileHeader) / sizeof(RecordUnit);
WARPSOLVE_HD constexpr int record_units_for(int values, int value_bytes) {
  return header_units + ceil_div(values * value_bytes, static_cast<int>(sizeof(RecordUnit)));
}

/// A warp's shared memory: its copies' barriers, and one or two records.
struct BitmapStaging {
  static constexpr int own_units = 1;
  int record_units = 0;
  int stages = 1;

  [[nodiscard]] WARPSOLVE_HD int warp_units() const { return own_units + stages * record_units; }
  [[nodiscard]] std::int64_t bytes(int warps) const {
    return std::int64_t{warps} * warp_units() * std::int64_t{sizeof(RecordUnit)};
  }
};

/// Blocks form `grid_rows` rows of `grid_columns`. The blocks of a grid row share rows of the matrix, and
/// those of a grid column share columns. Within a block, warps lie `across` by `down`.
struct BitmapShape {
  int grid_columns = 1;
  int grid_rows = 1;
  int across = 1;
  int down = 1;

  [[nodiscard]] WARPSOLVE_HD int blocks() const { return grid_columns * grid_rows; }
  [[nodiscard]] WARPSOLVE_HD int threads() const { return across * down * warp_size; }
};

inline constexpr int bitmap_warps = 8;
WARPSOLVE_HD constexpr int bitmap_blocks_per_multiprocessor(int scalar_bytes) {
  return scalar_bytes == 4 ? 3 : 2;
}

/// Empty if a row is too long for blocks that all run at once.
std::optional<BitmapShape> bitmap_shape(const MatrixStatistics& matrix, const DeviceFacts& device);

/// Two stages keep a copy in flight at all times, if the longest record leaves room for them.
BitmapStaging bitmap_staging(const BitmapShape& shape, int record_units, const DeviceFacts& device);

}  // namespace warpsolve::detail
