// Cells grow from rows drawn at random, by breadth-first search from all of them at once. That takes a few
// dozen rounds where Cuthill and McKee's search from one takes thousands. Rows and columns are then sorted by
// cell, and within it by distance. It needs neither a square matrix nor its adjoint.
#include <bit>

#include "kernels/core/random.hpp"
#include "kernels/cuda/hash_set.cuh"
#include "kernels/cuda/inspect.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ordering.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// The row that its cell grew from, above the round in which it was reached.
using Label = std::uint64_t;
constexpr int round_bits = 6;
constexpr Label unreached = 0;
/// For a column that would join everything to one cell.
constexpr Label crowded = (1U << round_bits) - 1;

constexpr int log_cell_rows = 9;
/// In each later round a row that is left is twice as likely to start a cell, until that is certain.
constexpr int rounds_of_growth = 24;
constexpr int rounds = rounds_of_growth + log_cell_rows;
/// A row looks at so many of its columns in a round.
constexpr int glances = 4;
constexpr int longest_spreading_row = 1024;

__device__ Label round_of(Label label) { return label & crowded; }

__global__ void grow_kernel(int rows, const int* offsets, const int* columns, unsigned round, Label* of_rows,
                            volatile Label* of_columns) {
  const int log_odds = round == 1 ? log_cell_rows : rounds - static_cast<int>(round);
  const bool seeds = round == 1 || round > rounds_of_growth;
  for (std::int64_t row = grid_thread(); row < rows; row += grid_threads()) {
    if (of_rows[row] != unreached) continue;
    const int begin = offsets[row];
    const int length = offsets[row + 1] - begin;
    const std::uint64_t luck = scramble((row << round_bits) + round);
    Label label = seeds && luck % (1U << log_odds) == 0 ? row << round_bits | round : unreached;
    if (length > 0 && round > 1) {
      const std::uint64_t start = (luck >> 32U) % length;
#pragma unroll
      for (int k = 0; k < glances; ++k) {
        const Label seen =
            of_columns[columns[begin + (start + std::uint64_t{1} * k * length / glances) % length]];
        if (seen != unreached && round_of(seen) < round) label = seen - round_of(seen) + round;
      }
    }
    if (label == unreached) continue;
    of_rows[row] = label;
    for (int k = begin; length <= longest_spreading_row && k < begin + length; ++k) {
      if (of_columns[columns[k]] == unreached) of_columns[columns[k]] = label;
    }
  }
}

void mark_crowded(int cols, int nnz, const int* columns, Label* labels, Allocator& memory) {
  constexpr int one_in = 64;
  const auto counts = memory.zeroed<int>(cols);
  const int most = 16 + 4 * (nnz / one_in / std::max(cols, 1));
  for_each(nnz / one_in, memory.stream(), [=, seen = counts.data()] __device__(std::int64_t k) {
    const int column = columns[k * one_in + scramble(k) % one_in];
    if (atomicAdd(seen + column, 1) == most) labels[column] = crowded;
  });
}

Buffer<int> sorted_by(Buffer<Label> labels, int rows, Allocator& memory) {
  const std::int64_t count = labels.size();
  auto order = memory.uninitialised<std::uint32_t>(count);
  for_each(count, memory.stream(), [to = order.data()] __device__(std::int64_t k) { to[k] = k; });
  sort_pairs(labels, order, round_bits + std::bit_width(static_cast<unsigned>(rows)), memory);
  return {std::move(order).take(), count};
}

Buffer<int> inverse_of(const Buffer<int>& order, Allocator& memory) {
  auto inverse = memory.uninitialised<int>(order.size());
  for_each(order.size(), memory.stream(),
           [from = order.data(), to = inverse.data()] __device__(std::int64_t k) {
             to[from[k]] = static_cast<int>(k);
           });
  return inverse;
}

struct SectorCounts {
  int entries;
  int sectors;
};

/// Each block takes a run of rows that would hold a sample's entries, were they all of the mean length.
__global__ void sectors_kernel(Pattern pattern, const int* row_order, const int* column_places,
                               int sector_columns, SectorCounts* counts) {
  constexpr int slot_count = 3 * sample_entries;
  __shared__ int slots[slot_count];
  __shared__ int size;
  const HashSet sectors{slots, slot_count, &size, 2 * sample_entries};
  const std::int64_t rows = min(ceil_div(std::int64_t{sample_entries} * pattern.rows, pattern.nnz),
                                std::int64_t{min(pattern.rows, sample_entries)});
  const std::int64_t first = (pattern.rows - rows) * (2 * block_index() + 1) / (2 * sampled_runs);
  sectors.clear();
  int entries = 0;
  for (std::int64_t k = thread_index(); k < rows; k += block_threads()) {
    const int* const offsets = pattern.offsets + row_order[first + k];
    for (int entry = offsets[0]; entry < min(offsets[1], offsets[0] + longest_spreading_row);
         ++entry, ++entries) {
      if (!sectors.insert(column_places[pattern.columns[entry]] / sector_columns)) break;
    }
  }
  entries = lanes_sum(entries);
  if (lane_index() == 0) atomicAdd(&counts->entries, entries);
  if (const int distinct = sectors.settled_size(); thread_index() == 0) atomicAdd(&counts->sectors, distinct);
}

}  // namespace

Ordering order_by_cells(const Pattern& pattern, bool symmetric, Allocator& memory) {
  const auto [rows, cols, nnz, offsets, columns] = pattern;
  auto of_rows = memory.zeroed<Label>(rows);
  auto of_columns = memory.zeroed<Label>(cols);
  mark_crowded(cols, nnz, columns, of_columns.data(), memory);
  const Launch shape = striding(grow_kernel, rows);
  for (unsigned round = 1; round <= rounds; ++round) {
    launch(grow_kernel, shape, memory.stream(), rows, offsets, columns, round, of_rows.data(),
           of_columns.data());
  }
  Ordering ordering{sorted_by(std::move(of_rows), rows, memory), {}};
  ordering.columns =
      symmetric ? memory.copy_of(ordering.rows.data(), rows) : sorted_by(std::move(of_columns), rows, memory);
  ordering.row_places = inverse_of(ordering.rows, memory);
  ordering.column_places = inverse_of(ordering.columns, memory);
  return ordering;
}

double sectors_after(const Pattern& pattern, const Ordering& ordering, int scalar_bytes, Allocator& memory) {
  const auto counts = memory.zeroed<SectorCounts>(1);
  launch(sectors_kernel, {sampled_runs}, memory.stream(), pattern, ordering.rows.data(),
         ordering.column_places.data(), sector_bytes / scalar_bytes, counts.data());
  const auto [entries, sectors] = memory.read(counts.data());
  return entries > 0 ? static_cast<double>(sectors) / entries : 1;
}

}  // namespace warpsolve::detail::cuda
