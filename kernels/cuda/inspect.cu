// Checks a block of CSR on the device, and gathers what the planner needs.
#include <algorithm>
#include <set>

#include "kernels/cuda/device_csr.hpp"
#include "kernels/cuda/hash_set.cuh"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {
namespace {

struct Findings {
  int invalid;
  int descents_within_rows;
  int longest_row;
  int zeros;
  unsigned long long largest_bits;  ///< Doubles that are not negative order as their bits do.
};

template <class U>
__device__ U warp_max(U value) {
  for (int mask = 1; mask < warp_size; mask *= 2) value = max(value, __shfl_xor_sync(all_lanes, value, mask));
  return value;
}

/// Rows are sorted if the column index fails to rise only where a row starts. So count all such places, and
/// take away those at starts: no thread needs to know which row an entry is in.
template <class T>
__global__ void check_kernel(CsrPointers<T> csr, Findings* findings) {
  bool invalid = csr.offsets[0] != 0 || csr.offsets[csr.rows] != csr.nnz;
  int descents = 0;
  int longest = 0;
  int zeros = 0;
  double largest = 0;
  const auto descends = [&](std::int64_t k) { return k > 0 && csr.columns[k] <= csr.columns[k - 1] ? 1 : 0; };
#pragma unroll 4
  for (std::int64_t k = grid_thread(); k < csr.nnz; k += grid_threads()) {
    const T value = csr.values[k];
    const int column = csr.columns[k];
    if (column < 0 || column >= csr.cols || !is_finite(value)) invalid = true;
    descents += descends(k);
    zeros += is_zero(value) ? 1 : 0;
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
    }
  }
  if (invalid) atomicOr(&findings->invalid, 1);
  descents = lanes_sum(descents);
  zeros = lanes_sum(zeros);
  longest = warp_max(longest);
  largest = warp_max(largest);
  if (lane_index() == 0) {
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

}  // namespace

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
  if (findings.longest_row <= most_diagonals) {
    inspection.diagonals = find_diagonals(csr.offsets, csr.columns, csr.rows, memory);
    inspection.statistics.diagonals = static_cast<int>(inspection.diagonals.size());
  }
  return inspection;
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::optional<Inspection> inspect(const CsrPointers<T>&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
