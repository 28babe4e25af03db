// Unknowns of a Hermitian matrix whose blocks are not coupled to each other, and so can be eliminated
// exactly. Such are the levels of one factor in a regression, or the points in a bundle adjustment.
#pragma once

#include <optional>

#include "solver/preconditioners/factors/host_csr.hpp"
#include "solver/preconditioners/inverse/elimination.hpp"

namespace warpsolve::detail::inverse {

/// Whether row i has the pattern of the one before, and is coupled to it.
template <class Wide>
WARPSOLVE_HD bool repeats_pattern(const CsrPointers<Wide>& a, int i) {
  constexpr int longest = 1024;
  const int length = a.offsets[i + 1] - a.offsets[i];
  if (i == 0 || length > longest || length != a.offsets[i] - a.offsets[i - 1] || a.find(i, i - 1) < 0)
    return false;
  for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
    if (a.columns[k] != a.columns[k - length]) return false;
  }
  return true;
}

/// The first row of each one's block. One that is too large falls into single rows.
template <class ContextType, class Wide>
Buffer<int> block_starts_of(ContextType& context, const CsrPointers<Wide>& a) {
  auto starts = context.allocator().template uninitialised<int>(a.rows);
  context.for_each(a.rows, [a, to = starts.data()] WARPSOLVE_IN_CONTEXT(std::int64_t row) {
    const auto i = static_cast<int>(row);
    int first = i;
    while (i - first < largest_detected_block && repeats_pattern(a, first)) --first;
    int last = i;
    while (last - first < largest_detected_block && last + 1 < a.rows && repeats_pattern(a, last + 1)) ++last;
    to[i] = last - first == largest_detected_block ? i : first;
  });
  return starts;
}

/// The longest run of consecutive ones, which is how models are usually written down.
template <class ContextType, class Wide>
std::optional<Split> independent_run(ContextType& context, const CsrPointers<Wide>& a, const int* starts) {
  Allocator& memory = context.allocator();
  const auto nearest = memory.uninitialised<int>(a.rows);  // Of the neighbours before its block.
  // Half of a long run is far from all its earlier neighbours.
  const std::int64_t far = count_where(context, a.rows, [=, to = nearest.data()] WARPSOLVE_IN_CONTEXT(int i) {
    const int k = search(a.offsets[i], a.offsets[i + 1], [&](int at) { return a.columns[at] >= starts[i]; });
    to[i] = k > a.offsets[i] ? a.columns[k - 1] : -1;
    return i - to[i] > a.rows / 6;
  });
  if (far < a.rows / 6) return std::nullopt;
  int begin = 0;
  int end = 0;
  int from = 0;
  int i = 0;
  for (const int neighbour : memory.download(nearest.data(), a.rows)) {
    from = std::max(from, neighbour + 1);
    if (++i - from > end - begin) std::tie(begin, end) = std::pair(from, i);
  }
  if (3.0 * (end - begin) < a.rows) return std::nullopt;
  return split_by(context, a.rows, [=] WARPSOLVE_IN_CONTEXT(int j) { return j < begin || j >= end; });
}

/// 0 for the unknowns of a maximal set, and 1 for the rest. Blocks are offered a place breadth first from the
/// longest row, and the shortest of a level first, so a bipartite graph gives one whole side.
std::vector<std::uint8_t> search_independent_set(const factors::Pattern& pattern,
                                                 const std::vector<int>& starts);

/// In any order, if many rows are shorter than all their neighbours. On a mesh few are.
template <class ContextType, class Wide>
std::optional<Split> scattered_independent_set(ContextType& context, const CsrPointers<Wide>& a,
                                               const int* starts) {
  const std::int64_t shortest = count_where(context, a.rows, [=] WARPSOLVE_IN_CONTEXT(int i) {
    const int length = a.offsets[i + 1] - a.offsets[i];
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const int j = a.columns[k];
      if (starts[j] != starts[i] && a.offsets[j + 1] - a.offsets[j] <= length) return false;
    }
    return length > 1;
  });
  if (3 * shortest < a.rows) return std::nullopt;
  Allocator& memory = context.allocator();
  const std::vector<std::uint8_t> found =
      search_independent_set({memory.download(a.offsets, a.rows + 1), memory.download(a.columns, a.nnz)},
                             memory.download(starts, a.rows));
  const Buffer<std::uint8_t> is_left = memory.upload(found);
  return split_by(context, a.rows, [of = is_left.data()] WARPSOLVE_IN_CONTEXT(int i) { return of[i] != 0; });
}

/// It is the first class, and has at least a third of the unknowns.
template <class ContextType, class Wide>
std::optional<Split> independent_set(ContextType& context, const CsrPointers<Wide>& a) {
  Buffer<int> starts = block_starts_of(context, a);
  std::optional<Split> split = independent_run(context, a, starts.data());
  if (!split) split = scattered_independent_set(context, a, starts.data());
  if (!split || split->classes.second_count == 0 || 3.0 * split->classes.count(false) < a.rows)
    return std::nullopt;
  split->block_starts = std::move(starts);
  return split;
}

}  // namespace warpsolve::detail::inverse
