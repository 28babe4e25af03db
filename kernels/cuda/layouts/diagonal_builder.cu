// Stores every diagonal, and then drops those that are constant or that mirror another.
#include <algorithm>
#include <bit>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/diagonal_storage.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// The masks have a bit for each diagonal.
template <class T>
struct Survey {
  int sample_row[most_diagonals];  ///< Of any entry that is not zero, plus one.
  T samples[most_diagonals];
  unsigned varies;
  unsigned not_transposed;
  unsigned not_conjugated;
};

/// For each diagonal below the main one, the one as far above it, or -1.
struct Mirrors {
  int of[most_diagonals];
  unsigned having = 0;
};

Mirrors find_mirrors(const std::vector<int>& offsets) {
  Mirrors mirrors{};
  for (int d = 0; d < std::ssize(offsets); ++d) {
    const auto found = std::ranges::find(offsets, -offsets[d]);
    mirrors.of[d] = offsets[d] < 0 && found != offsets.end() ? static_cast<int>(found - offsets.begin()) : -1;
    if (mirrors.of[d] >= 0) mirrors.having |= 1U << d;
  }
  return mirrors;
}

template <class T>
__device__ T entry(const Diagonals<T>& matrix, int d, std::int64_t row) {
  return matrix.codebook.at(matrix.values, matrix.starts[d] + row);
}

template <class T>
__global__ void fill_kernel(CsrPointers<T> csr, Diagonals<T> matrix, Survey<T>* survey) {
  for (std::int64_t row = grid_thread(); row < csr.rows; row += grid_threads()) {
    int k = csr.offsets[row];
    const int end = csr.offsets[row + 1];
    for (int d = 0; d < matrix.count; ++d) {
      const bool present = k < end && csr.columns[k] - row == matrix.offsets[d];
      const T value = present ? csr.values[k++] : T{};
      matrix.codebook.store(matrix.values, matrix.starts[d] + row, value);
      if (!is_zero(value) && survey->sample_row[d] == 0) survey->sample_row[d] = static_cast<int>(row) + 1;
    }
  }
}

template <class T>
__global__ void survey_kernel(Diagonals<T> matrix, Mirrors mirrors, Survey<T>* survey) {
  __shared__ T samples[most_diagonals];
  if (const int d = thread_index(); d < matrix.count) {
    samples[d] = survey->sample_row[d] > 0 ? entry(matrix, d, survey->sample_row[d] - 1) : T{};
    if (block_index() == 0) survey->samples[d] = samples[d];
  }
  __syncthreads();
  const unsigned all = all_lanes >> (most_diagonals - matrix.count);
  unsigned varies = 0;
  unsigned not_transposed = 0;
  unsigned not_conjugated = 0;
  for (std::int64_t row = grid_thread(); row < matrix.rows; row += grid_threads()) {
    for (int d = 0; d < matrix.count; ++d) {
      const T value = entry(matrix, d, row);
      if (!is_zero(value) && !is_zero(value - samples[d])) varies |= 1U << d;
      const unsigned column = matrix.column(d, static_cast<int>(row));
      if (mirrors.of[d] < 0 || !matrix.has_column(column)) continue;
      const T mirrored = entry(matrix, mirrors.of[d], column);
      if (!is_zero(value - mirrored)) not_transposed |= 1U << d;
      if (!is_zero(value - conjugate(mirrored))) not_conjugated |= 1U << d;
    }
    if (varies == all && (not_transposed & not_conjugated) == mirrors.having) break;
  }
  const auto report = [](unsigned* found, unsigned bits) {
    for (int mask = 1; mask < warp_size; mask *= 2) bits |= shuffle_xor(bits, mask);
    if (lane_index() == 0 && bits != 0) atomicOr(found, bits);
  };
  report(&survey->varies, varies);
  report(&survey->not_transposed, not_transposed);
  report(&survey->not_conjugated, not_conjugated);
}

template <class T>
__global__ void compact_kernel(Diagonals<T> from, Diagonals<T> to, unsigned kept, unsigned* present) {
  for (std::int64_t row = grid_thread(); row < from.rows; row += grid_threads()) {
    unsigned bits = 0;
    for (int d = 0; d < from.count; ++d) {
      if (has_any(kept, 1U << d)) to.codebook.store(to.values, to.starts[d] + row, entry(from, d, row));
      if (has_any(to.constant, 1U << d) && !is_zero(entry(from, d, row))) bits |= 1U << d;
    }
    if (present != nullptr) present[row] = bits;
  }
}

template <class T>
void compact(DiagonalStorage<T>& storage, const Survey<T>& survey, const Mirrors& mirrors, std::int64_t pitch,
             Allocator& memory) {
  Diagonals<T> lean = storage.matrix;
  const unsigned all = all_lanes >> (most_diagonals - lean.count);
  lean.constant = all & ~survey.varies;
  if (std::popcount(lean.constant) * lean.codebook.value_bytes() <= int{sizeof(unsigned)}) lean.constant = 0;
  unsigned mirrored = mirrors.having & ~lean.constant & ~(survey.not_transposed & survey.not_conjugated);
  for (int d = 0; d < lean.count; ++d) {
    if (mirrors.of[d] >= 0 && (lean.constant >> mirrors.of[d] & 1U) != 0) mirrored &= ~(1U << d);
  }
  const unsigned kept = all & ~lean.constant & ~mirrored;
  if (kept == all) return;

  lean.conjugated = mirrored & survey.not_transposed;
  std::int64_t size = 0;
  for (int d = lean.count - 1; d >= 0; --d) {
    lean.constants[d] = survey.samples[d];
    if ((kept >> d & 1U) != 0) lean.starts[d] = std::exchange(size, size + pitch);
    if ((mirrored >> d & 1U) != 0) lean.starts[d] = lean.starts[mirrors.of[d]] + lean.offsets[d];
  }
  auto values = storage.codebook.room_for(size, memory);
  if (lean.constant != 0) storage.present = memory.uninitialised<unsigned>(lean.rows);
  lean.values = values.data();
  lean.present = storage.present.data();
  launch(compact_kernel<T>, striding(compact_kernel<T>, lean.rows), memory.stream(), storage.matrix, lean,
         kept, storage.present.data());
  storage.matrix = lean;
  storage.values = std::move(values);
}

}  // namespace

template <class T>
DiagonalStorage<T> build_diagonals(const Blueprint<T>& blueprint) {
  const CsrPointers<T>& csr = *blueprint.csr;
  const std::vector<int>& offsets = blueprint.inspection.diagonals;
  Allocator& memory = blueprint.memory;
  const std::int64_t pitch = round_up(csr.rows, warp_size);
  DiagonalStorage<T> storage{.codebook = {blueprint.inspection, memory}};
  storage.values = storage.codebook.room_for(pitch * std::ssize(offsets), memory);
  Diagonals<T>& matrix = storage.matrix;
  matrix.rows = csr.rows;
  matrix.cols = csr.cols;
  matrix.count = static_cast<int>(offsets.size());
  matrix.values = storage.values.data();
  matrix.codebook = storage.codebook.get();
  for (int d = 0; d < matrix.count; ++d) {
    matrix.offsets[d] = offsets[d];
    matrix.starts[d] = d * pitch;
  }
  const Mirrors mirrors = find_mirrors(offsets);
  const auto survey = memory.zeroed<Survey<T>>(1);
  launch(fill_kernel<T>, striding(fill_kernel<T>, csr.rows), memory.stream(), csr, matrix, survey.data());
  launch(survey_kernel<T>, striding(survey_kernel<T>, csr.rows), memory.stream(), matrix, mirrors,
         survey.data());
  compact(storage, memory.read(survey.data()), mirrors, pitch, memory);
  return storage;
}

#define WARPSOLVE_INSTANTIATE(T) template DiagonalStorage<T> build_diagonals(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
