// The formats' sizes, which the planner needs as much as the formats do.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/buffer.hpp"

namespace warpsolve::detail::cpu {

/// Dense rows are taken this many at a time, to share each load of x and g.
inline constexpr std::int64_t panel_rows = 4;

inline constexpr std::size_t most_diagonals = 128;

/// The widest row whose columns, and one more for a pair, can be counted in 16 bits from its first.
inline constexpr std::int64_t widest_short_row = 65535;

/// Sparse rows are padded to whole groups of runs: four runs, or as many as fill 32 bytes.
constexpr int runs_per_group(std::size_t run_bytes) {
  return static_cast<int>(std::min<std::size_t>(4, 32 / run_bytes));
}

/// How many runs of `width` columns, 1 or 2, cover a sorted row.
inline std::int64_t count_runs(const std::int32_t* first, const std::int32_t* last, int width) {
  if (width == 1) return last - first;
  std::int64_t runs = 0;
  for (; first != last; ++runs) first += last - first > 1 && first[1] == first[0] + 1 ? 2 : 1;
  return runs;
}

/// Addresses this far apart share a set of the first-level cache.
inline constexpr std::size_t page_bytes = 4096;

/// Where a column lies once a cache line is left out after each page; see spacing.hpp.
constexpr std::int64_t spaced_column(std::int64_t column, std::size_t scalar_bytes) {
  const std::size_t gap_bytes = column * scalar_bytes / page_bytes * cache_line;
  return column + static_cast<std::int64_t>(gap_bytes >> std::countr_zero(scalar_bytes));
}

}  // namespace warpsolve::detail::cpu
