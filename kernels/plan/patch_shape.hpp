// The geometry of the patch layout. A patch is a run of short rows whose entries one block holds at once,
// sorted by column and cut into a chunk for each warp. A segment is the part of a column within one chunk.
#pragma once

#include <cstdint>

#include "kernels/core/arithmetic.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

inline constexpr int patch_warps = 8;
inline constexpr int patch_threads = patch_warps * warp_size;
inline constexpr int patch_lane_entries = 8;
inline constexpr int patch_chunk_entries = patch_lane_entries * warp_size;
inline constexpr int patch_entries = patch_warps * patch_chunk_entries;
inline constexpr int longest_patch_row = 64;

inline constexpr int most_patch_rows = 4 * patch_threads;

/// Products wait in shared memory, in a slot for each step along a row and each row. An entry's 16-bit code
/// is its slot, and this flag.
inline constexpr unsigned ends_patch_segment = 0x8000;

/// The slots of one step: a power of two.
WARPSOLVE_HD constexpr int patch_pitch(int rows) {
  int pitch = warp_size;
  while (pitch < rows) pitch *= 2;
  return pitch;
}

/// Shuffles the rows within each line of banks, so that rows at a power-of-two stride fall in different ones.
/// Doing it twice undoes it.
WARPSOLVE_HD constexpr unsigned patch_place(unsigned row, int scalar_bytes) {
  const unsigned banks = 128 / scalar_bytes;
  return row ^ ((row / banks ^ row / banks / banks) % banks);
}

/// `steps` is the length of the longest row.
WARPSOLVE_HD constexpr bool fits_patch(int rows, int entries, int steps) {
  return entries <= patch_entries && rows <= most_patch_rows &&
         patch_pitch(rows) * steps <= 2 * patch_entries;
}

}  // namespace warpsolve::detail
