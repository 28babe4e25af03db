// Finding which consecutive unknowns belong to one node: those whose lines of the matrix have nearly the same
// pattern. A line is a row for a square method, and a column for least squares.
#pragma once

#include <vector>

#include "kernels/core/context.hpp"
#include "kernels/core/csr_block.hpp"

namespace warpsolve::detail {

/// Each unknown's block, and where its row of a block-diagonal CSR matrix starts.
struct BlockPointers {
  int* first;
  std::int64_t* offsets;

  [[nodiscard]] WARPSOLVE_HD int size(std::int64_t j) const {
    return static_cast<int>(offsets[j + 1] - offsets[j]);
  }
};

struct Blocks {
  Buffer<int> first;
  Buffer<std::int64_t> offsets;
  std::int64_t entries = 0;

  [[nodiscard]] BlockPointers pointers() const { return {first.data(), offsets.data()}; }
};

/// Whether line j shares three quarters of its places with the line before. Neighbours on a 27-point stencil
/// share two thirds, and the columns of a point that two cameras see, once damped, four fifths.
template <class T>
WARPSOLVE_HD bool joins_previous(const CsrPointers<T>& lines, std::int64_t j) {
  constexpr int most_compared = 256;
  const int middle = lines.offsets[j];
  int a = lines.offsets[j - 1];
  int b = middle;
  const int a_end = middle - a > most_compared ? a + most_compared : middle;
  const int b_end = lines.offsets[j + 1] - b > most_compared ? b + most_compared : lines.offsets[j + 1];
  const int longer = a_end - a > b_end - b ? a_end - a : b_end - b;
  int shared = 0;
  while (a < a_end && b < b_end) {
    const int left = lines.columns[a];
    const int right = lines.columns[b];
    shared += left == right ? 1 : 0;
    a += left <= right ? 1 : 0;
    b += right <= left ? 1 : 0;
  }
  return shared > 0 && 4 * shared >= 3 * longer;
}

/// Cuts the runs of like lines into blocks of at most `largest`. With no lines, all unknowns are one run.
template <class ContextType, class T>
Blocks find_blocks(ContextType& context, std::int64_t unknowns, const std::vector<CsrBlock<T>>& lines,
                   int largest) {
  Allocator& memory = context.allocator();
  const auto runs = memory.zeroed<std::int64_t>(unknowns + 1);
  std::int64_t* const run_of = runs.data();  // First, 1 where a run ends.
  for (const auto& [first_row, csr] : lines) {
    context.for_each(csr->rows,
                     [ends = run_of + first_row, a = csr->pointers()] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
                       ends[j] = j + 1 == a.rows || !joins_previous(a, j + 1) ? 1 : 0;
                     });
  }
  context.exclusive_sum(run_of, unknowns + 1);

  Blocks blocks{memory.uninitialised<int>(unknowns), memory.uninitialised<std::int64_t>(unknowns + 1)};
  context.for_each(unknowns, [=, to = blocks.pointers()] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
    const std::int64_t start = search(0, j, [&](std::int64_t k) { return run_of[k] == run_of[j]; });
    const std::int64_t first = j - (j - start) % largest;
    const std::int64_t limit = first + largest < unknowns ? first + largest : unknowns;
    to.first[j] = static_cast<int>(first);
    to.offsets[j] = search(j, limit, [&](std::int64_t k) { return run_of[k] != run_of[j]; }) - first;
  });
  blocks.entries = context.exclusive_sum(blocks.offsets.data(), unknowns + 1);
  return blocks;
}

}  // namespace warpsolve::detail
