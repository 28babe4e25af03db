#include <algorithm>
#include <set>

#include "kernels/core/random.hpp"
#include "kernels/cuda/codebook.hpp"
#include "kernels/cuda/hash_set.cuh"
#include "kernels/cuda/inspect.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {
namespace {

struct Findings {
  int invalid;
  int descents_within_rows;
  int longest_row;
  int zeros;
  int has_imaginary_parts;
  int rows_after_head;
  int rows_before_tail;
  unsigned long long largest_bits;  ///< Doubles that are not negative order as their bits do.
};

/// Rows are sorted if the column index fails to rise only where a row starts. So count all such places, and
/// take away those at starts: no thread needs to know which row an entry is in.
template <class T>
__global__ void check_kernel(CsrPointers<T> csr, Findings* findings) {
  bool invalid = csr.offsets[0] != 0 || csr.offsets[csr.rows] != csr.nnz;
  int descents = 0;
  int longest = 0;
  int zeros = 0;
  bool imaginary = false;
  int after_head = 0;
  int before_tail = 0;
  double largest = 0;
  const auto descends = [&](std::int64_t k) { return k > 0 && csr.columns[k] <= csr.columns[k - 1] ? 1 : 0; };
#pragma unroll 4
  for (std::int64_t k = grid_thread(); k < csr.nnz; k += grid_threads()) {
    const T value = csr.values[k];
    const int column = csr.columns[k];
    if (column < 0 || column >= csr.cols || !is_finite(value)) invalid = true;
    descents += descends(k);
    zeros += is_zero(value) ? 1 : 0;
    imaginary = imaginary || imaginary_part(value) != 0;
    largest = fmax(largest, static_cast<double>(largest_part(value)));
  }
  for (std::int64_t row = grid_thread(); row < csr.rows; row += grid_threads()) {
    const int begin = csr.offsets[row];
    const int end = csr.offsets[row + 1];
    if (begin < 0 || end < begin || end > csr.nnz) {
      invalid = true;
    } else if (end > begin) {
      descents -= descends(begin);
      longest = max(longest, end - begin);
      if (end - begin <= longest_penalty_row) continue;
      after_head = max(after_head, csr.rows - static_cast<int>(row));
      before_tail = static_cast<int>(row) + 1;
    }
  }
  if (invalid) atomicOr(&findings->invalid, 1);
  descents = lanes_sum(descents);
  zeros = lanes_sum(zeros);
  longest = warp_max(longest);
  largest = warp_max(largest);
  after_head = warp_max(after_head);
  before_tail = warp_max(before_tail);
  imaginary = any_lane(imaginary);
  if (lane_index() == 0) {
    if (imaginary) atomicOr(&findings->has_imaginary_parts, 1);
    if (after_head > 0) atomicMax(&findings->rows_after_head, after_head);
    if (before_tail > 0) atomicMax(&findings->rows_before_tail, before_tail);
    atomicAdd(&findings->descents_within_rows, descents);
    if (zeros > 0) atomicAdd(&findings->zeros, zeros);
    atomicMax(&findings->longest_row, longest);
    atomicMax(&findings->largest_bits, static_cast<unsigned long long>(__double_as_longlong(largest)));
  }
}

/// Each block lists the diagonals of its rows, or one more than the limit.
__global__ void diagonals_kernel(const int* offsets, const int* columns, int rows, int* lists) {
  constexpr int slot_count = most_diagonals + 2 * default_threads;
  __shared__ int slots[slot_count];
  __shared__ int size;
  __shared__ int listed;
  const HashSet found{slots, slot_count, &size, most_diagonals};
  if (thread_index() == 0) listed = 0;
  found.clear();
  bool room = true;
  for (std::int64_t row = grid_thread(); row < rows && room; row += grid_threads()) {
    for (int k = offsets[row]; k < offsets[row + 1] && room; ++k)
      room = found.insert(columns[k] - static_cast<int>(row));
  }
  __syncthreads();
  int* const list = lists + block_index() * (most_diagonals + 1);
  if (thread_index() >= size && thread_index() <= most_diagonals) list[thread_index()] = HashSet::vacant;
  for (int k = thread_index(); k < slot_count; k += block_threads()) {
    if (slots[k] == HashSet::vacant) continue;
    if (const int place = atomicAdd(&listed, 1); place <= most_diagonals) list[place] = slots[k];
  }
}

std::vector<int> find_diagonals(const int* offsets, const int* columns, int rows, Allocator& memory) {
  const Launch shape = striding(diagonals_kernel, rows);
  const auto lists = memory.uninitialised<int>(shape.blocks * (most_diagonals + 1));
  launch(diagonals_kernel, shape, memory.stream(), offsets, columns, rows, lists.data());
  std::set<int> diagonals;
  for (const int diagonal : memory.download(lists.data(), lists.size())) {
    if (diagonal != HashSet::vacant) diagonals.insert(diagonal);
    if (diagonals.size() > most_diagonals) return {};
  }
  return {diagonals.begin(), diagonals.end()};
}

struct Sample {
  int sectors;
  int columns;
  int most_in_a_column;
  int compared;
  int jumps;
  int strays;
};

/// By a warp, for the first steps of 32 rows around that entry.
__device__ void compare_rows(const int* offsets, const int* columns, int rows, std::int64_t entry,
                             int line_columns, Sample* sample) {
  constexpr int steps = 16;
  const int row = (lower_bound(offsets, 0, rows, entry + 1) - 1) / warp_size * warp_size + lane_index();
  const int begin = row < rows ? offsets[row] : 0;
  const int length = row < rows ? min(offsets[row + 1] - begin, steps) : 0;
  int jumps = 0;
  int strays = 0;
#pragma unroll
  for (int step = 0; step < steps; ++step) {
    const int column = step < length ? columns[begin + step] : -line_columns;
    const int above = shuffle_up(column, 1);
    jumps += step < length && column / line_columns != above / line_columns ? 1 : 0;
    strays += step < length && column != above + 1 ? 1 : 0;
  }
  const int compared = lanes_sum(length);
  jumps = lanes_sum(jumps);
  strays = lanes_sum(strays);
  if (lane_index() != 0) return;
  atomicAdd(&sample->compared, compared);
  atomicAdd(&sample->jumps, jumps);
  atomicAdd(&sample->strays, strays);
}

/// Each block counts the sectors and columns of one run of entries. All draw the same entries at random, and
/// each counts how often a few of their columns come up.
__global__ void sample_kernel(const int* offsets, const int* columns, int rows, int nnz, int sector_columns,
                              Sample* sample) {
  static_assert(sampled_runs * warp_size == sample_entries);
  constexpr int slot_count = 2 * sample_entries;
  __shared__ int slots[slot_count];
  __shared__ int size;
  __shared__ int drawn[sample_entries];
  const HashSet set{slots, slot_count, &size, sample_entries};
  const int length = min(nnz, sample_entries);
  const std::int64_t first = std::int64_t{nnz - length} * (2 * block_index() + 1) / (2 * sampled_runs);
  if (warp_index() == 0) compare_rows(offsets, columns, rows, first, 4 * sector_columns, sample);
  const auto count = [&](int width, int* total) {
    set.clear();
    for (int k = thread_index(); k < length; k += block_threads()) {
      if (!set.insert(columns[first + k] / width)) break;
    }
    if (const int distinct = set.settled_size(); thread_index() == 0) atomicAdd(total, distinct);
  };
  for (int k = thread_index(); k < sample_entries; k += block_threads())
    drawn[k] = columns[scramble(k + 1) % nnz];
  count(sector_columns, &sample->sectors);
  count(1, &sample->columns);
  for (int own = warp_index(); own < warp_size; own += block_threads() / warp_size) {
    int equal = 0;
    for (int k = lane_index(); k < sample_entries; k += warp_size)
      equal += drawn[k] == drawn[block_index() * warp_size + own] ? 1 : 0;
    equal = lanes_sum(equal);
    if (lane_index() == 0 && equal > 1) atomicMax(&sample->most_in_a_column, equal);
  }
}

}  // namespace

template <class T>
Locality sample_locality(const CsrPointers<T>& csr, Allocator& memory) {
  if (csr.nnz == 0) return {};
  const auto result = memory.zeroed<Sample>(1);
  launch(sample_kernel, {sampled_runs}, memory.stream(), csr.offsets, csr.columns, csr.rows, csr.nnz,
         sector_bytes / int{sizeof(T)}, result.data());
  const Sample sample = memory.read(result.data());
  const auto share = [](int part, int whole) { return static_cast<double>(part) / whole; };
  constexpr int by_chance = 4;
  const int sampled = sampled_runs * std::min(csr.nnz, sample_entries);
  return {share(sample.sectors, sampled), share(sample.columns, sampled),
          share(std::max(sample.most_in_a_column - by_chance, 0), sample_entries),
          share(sample.jumps, sample.compared), share(sample.strays, sample.compared)};
}

template <class T>
std::optional<Inspection> inspect(const CsrPointers<T>& csr, Allocator& memory) {
  const auto result = memory.zeroed<Findings>(1);
  launch(check_kernel<T>, striding(check_kernel<T>, std::max(csr.nnz, csr.rows)), memory.stream(), csr,
         result.data());
  const Findings findings = memory.download(result.data(), 1)[0];
  if (findings.invalid != 0 || findings.descents_within_rows != 0) return std::nullopt;

  Inspection inspection{{csr.rows, csr.cols, csr.nnz, sizeof(T), findings.longest_row},
                        __builtin_bit_cast(double, findings.largest_bits),
                        findings.zeros};
  MatrixStatistics& statistics = inspection.statistics;
  if (findings.longest_row > longest_penalty_row) {
    statistics.head_rows = csr.rows - findings.rows_after_head;
    statistics.tail_rows = csr.rows - findings.rows_before_tail;
  }
  statistics.locality = sample_locality(csr, memory);
  inspection.distinct_values = find_distinct_values(csr.values, csr.nnz, memory);
  if (is_complex<T> && findings.has_imaginary_parts == 0) statistics.packing = Packing::real;
  if (!inspection.distinct_values.empty()) statistics.packing = Packing::coded;
  if (findings.longest_row <= most_diagonals) {
    inspection.diagonals = find_diagonals(csr.offsets, csr.columns, csr.rows, memory);
    statistics.diagonals = static_cast<int>(inspection.diagonals.size());
  }
  return inspection;
}

#define WARPSOLVE_INSTANTIATE(T)                                        \
  template Locality sample_locality(const CsrPointers<T>&, Allocator&); \
  template std::optional<Inspection> inspect(const CsrPointers<T>&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
