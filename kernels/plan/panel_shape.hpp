// The geometry of the panel layout. A panel is a run of rows with the list of the columns that they touch.
// Its rows, sorted by length, are cut into tiles, and a block holds one tile at a time in registers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

/// The most threads whose tiles fit a multiprocessor's registers.
inline constexpr int panel_threads_per_multiprocessor = 768;
/// Panels end at multiples of this many rows.
inline constexpr int panel_row_group = 64;
/// A panel's rows are sorted in shared memory.
inline constexpr int panel_row_bits = 13;

/// An entry's 16-bit code is its place in the panel's list, and this flag if another thread of the block adds
/// to that place in the same step.
inline constexpr unsigned contested = 0x8000;

/// The entries that a thread holds: at most 32 registers of values.
WARPSOLVE_HD constexpr int panel_steps_for(int scalar_bytes) { return scalar_bytes == 16 ? 8 : 16; }
constexpr int longest_panel_row(int scalar_bytes) { return warp_size * panel_steps_for(scalar_bytes); }

struct alignas(8) PanelTile {
  std::uint16_t first_row;  ///< In the panel's sorted order.
  std::uint16_t rows;
  std::uint8_t steps;
  std::uint8_t log_lanes;
  std::uint16_t contested_steps = 0;  ///< A bit for each step with a contested entry.

  [[nodiscard]] WARPSOLVE_HD int lanes() const { return 1 << log_lanes; }
  /// Which of the tile's rows a thread works on, if there is one.
  [[nodiscard]] WARPSOLVE_HD int slot_of(int thread) const { return thread >> log_lanes; }
  [[nodiscard]] WARPSOLVE_HD bool has_slot(int slot) const { return int{rows} - slot > 0; }
  /// Codes are stored two to a word.
  [[nodiscard]] WARPSOLVE_HD int code_words() const { return (steps + 1) / 2; }
};

/// The tile that starts at a row of `length` entries, the longest that remains.
WARPSOLVE_HD PanelTile tile_from(int first_row, int panel_rows, int length, int threads, int most_steps) {
  int log_lanes = 0;
  while (ceil_div(length, 1 << log_lanes) > most_steps) ++log_lanes;
  const int room = threads >> log_lanes;
  const int left = panel_rows - first_row;
  return {static_cast<std::uint16_t>(first_row), static_cast<std::uint16_t>(left < room ? left : room),
          static_cast<std::uint8_t>(ceil_div(length, 1 << log_lanes)), static_cast<std::uint8_t>(log_lanes)};
}

struct PanelShape {
  int threads = 0;
  int blocks = 0;
  int widest = 0;  ///< The most places that a panel may list: x and g each take that many scalars.

  /// A crowded column is listed several times, so that its entries seldom meet. Some room is kept for that.
  [[nodiscard]] WARPSOLVE_HD int most_columns() const {
    return widest - (threads < widest / 8 ? threads : widest / 8);
  }
  /// For a panel of `width` columns. With so many more places, each is busy in a quarter of the steps.
  [[nodiscard]] WARPSOLVE_HD int most_places(int width) const {
    return width + 4 * threads < widest ? width + 4 * threads : widest;
  }

  /// Narrow panels keep several copies of g, a few warps to each, so that threads seldom meet.
  [[nodiscard]] int copies_of_g(int pitch) const {
    constexpr int places_per_thread = 16;
    return std::clamp(std::min(2 * widest / pitch - 1, places_per_thread * threads / pitch), 1,
                      threads / warp_size);
  }
};

/// Fewer blocks to a multiprocessor allow wider panels, but hide less of each other's waiting.
inline PanelShape panel_shape(const MatrixStatistics& matrix, const DeviceFacts& device,
                              int blocks_per_multiprocessor) {
  constexpr int reserved_bytes = 2048;  // The driver's kilobyte, and the kernel's own sums.
  const std::int64_t bytes = std::min(device.shared_bytes_per_multiprocessor / blocks_per_multiprocessor,
                                      device.shared_bytes_per_block) -
                             reserved_bytes;
  const int threads = panel_threads_per_multiprocessor / blocks_per_multiprocessor;
  const std::int64_t tiles = ceil_div(matrix.nnz + 1, threads * panel_steps_for(matrix.scalar_bytes));
  return {threads,
          static_cast<int>(std::min<std::int64_t>(tiles, device.multiprocessors * blocks_per_multiprocessor)),
          static_cast<int>(std::min<std::int64_t>(bytes / 2 / matrix.scalar_bytes, contested)) / warp_size *
              warp_size};
}

}  // namespace warpsolve::detail
