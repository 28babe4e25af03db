// What the planner knows of a matrix.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/core/thread_pool.hpp"
#include "kernels/cpu/windows.hpp"

namespace warpsolve::detail::cpu {

/// A canonical matrix without its values.
struct Pattern {
  std::int64_t cols = 0;
  const std::vector<std::int64_t>& offsets;
  const std::vector<std::int32_t>& columns;
};

struct Statistics {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;
  std::size_t scalar_bytes = 0;
  std::int64_t widest_row = 0;      ///< In columns, from its first entry to its last.
  std::int64_t padded_entries = 0;  ///< With each row filled up to whole groups.
  std::int64_t padded_pairs = 0;  ///< Likewise, of the pairs of neighbouring columns that cover the entries.
  /// Entries whose part of x no recent row has brought into a core's cache, as estimated from a sample.
  std::int64_t far_entries = 0;
  /// Entries that lie about a multiple of half a page of x beyond the one before.
  std::int64_t aliased_entries = 0;
  /// column - row of each diagonal with an entry, rising; nothing if there are more than most_diagonals.
  std::optional<std::vector<std::int64_t>> diagonals{};
  /// The columns touched by each of a few runs of rows of equal work.
  std::vector<ColumnSpan> profile{};
};

/// The result does not depend on the pool's threads.
Statistics measure(const Pattern& pattern, std::size_t scalar_bytes, ThreadPool& pool);

}  // namespace warpsolve::detail::cpu
