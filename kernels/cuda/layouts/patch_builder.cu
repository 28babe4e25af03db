// Cuts the rows into patches, and sorts each one's entries by column.
#include "kernels/cuda/block_sort.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/patch_storage.hpp"
#include "kernels/plan/strip_shape.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// One warp cuts a run of so many entries and rows.
constexpr int run_work = 32 * patch_entries;

struct Cut {
  int first_row;
  int rows;
  int steps;
};

/// By the whole warp: the longest patch from `first` that ends by `last`.
__device__ Cut longest_patch(const int* offsets, int first, int last) {
  Cut cut{first, 0, 0};
  for (int taken = warp_size; taken == warp_size; cut.rows += taken) {
    const int row = min(first + cut.rows + lane_index(), last - 1);
    int steps = max(cut.steps, offsets[row + 1] - offsets[row]);
    for (int distance = 1; distance < warp_size; distance *= 2)
      steps = max(steps, shuffle_up(steps, distance));
    const int rows = cut.rows + lane_index() + 1;
    taken = __popc(
        lanes_where(rows <= last - first && fits_patch(rows, offsets[row + 1] - offsets[first], steps)));
    if (const int longest = shuffle(steps, max(taken - 1, 0)); taken > 0) cut.steps = longest;
  }
  return cut;
}

/// Counts each run's patches or, given where those start, lists them and counts their chunks.
__global__ void cut_kernel(const int* offsets, int rows, int runs, int* first_patch, Cut* cuts, int* chunks) {
  const auto start_of = [&](std::int64_t run) {
    return search(0, rows, [&](int row) { return std::int64_t{offsets[row]} + row >= run * run_work; });
  };
  for (std::int64_t run = grid_thread() / warp_size; run < runs; run += grid_threads() / warp_size) {
    int patch = cuts != nullptr ? first_patch[run] : 0;
    for (int row = start_of(run), last = start_of(run + 1); row < last; ++patch) {
      const Cut cut = longest_patch(offsets, row, last);
      row += cut.rows;
      if (cuts == nullptr || lane_index() != 0) continue;
      cuts[patch] = cut;
      chunks[patch] = ceil_div(offsets[row] - offsets[cut.first_row], patch_chunk_entries);
    }
    if (cuts == nullptr && lane_index() == 0) first_patch[run] = patch;
  }
}

struct Totals {
  PatchSizes sizes;
  int listed;
};

__device__ void raise(int* most, int value) {
  if (value > *static_cast<volatile int*>(most)) atomicMax(most, value);
}

/// A block to a patch. Its last chunk ends in zeros.
template <class T>
__global__ void __launch_bounds__(patch_threads)
    fill_kernel(CsrPointers<T> csr, const Cut* cuts, const int* first_chunk, PatchArrays<T> arrays,
                Totals* totals) {
  __shared__ std::int64_t keys[patch_entries];  // A column, above the entry's place in the patch.
  const Cut cut = cuts[block_index()];
  const int* const offsets = csr.offsets + cut.first_row;
  const int count = offsets[cut.rows] - offsets[0];
  for (int k = thread_index(); k < count; k += patch_threads)
    keys[k] = std::int64_t{csr.columns[offsets[0] + k]} * patch_entries + k;
  block_sort(keys, count);

  const int first = thread_index() * patch_lane_entries;
  const auto column = [&](int k) { return static_cast<int>(keys[k] / patch_entries); };
  const auto ends_segment = [&](int k) {
    return k < count && (k + 1 == count || (k + 1) % patch_chunk_entries == 0 || column(k + 1) != column(k));
  };
  int ends = 0;
  for (int k = first; k < first + patch_lane_entries; ++k) ends += ends_segment(k) ? 1 : 0;
  const int segments = lanes_sum(ends);
  const int first_listed = shuffle(lane_index() == 0 ? atomicAdd(&totals->listed, segments) : 0, 0);
  int listed = first_listed + sum_of_lanes_before(ends);
  const int chunk = first_chunk[block_index()] + warp_index();
  const int pitch = patch_pitch(cut.rows);
  if (lane_index() == 0) {
    arrays.chunks[grid_thread() / warp_size] = {cut.first_row,
                                                chunk,
                                                first_listed,
                                                static_cast<unsigned>(cut.rows),
                                                static_cast<unsigned>(__ffs(pitch) - 1),
                                                static_cast<unsigned>(cut.steps),
                                                static_cast<unsigned>(segments)};
    raise(&totals->sizes.slots, pitch * cut.steps);
    raise(&totals->sizes.pitch, pitch);
    raise(&totals->sizes.segments, segments);
  }
  for (int k = 0; k < patch_lane_entries && segments > 0; ++k) {
    unsigned code = 0;
    T value{};
    if (first + k < count) {
      const auto entry = static_cast<int>(offsets[0] + keys[first + k] % patch_entries);
      const int row = lower_bound(offsets, 0, cut.rows, entry + 1) - 1;
      value = csr.values[entry];
      code = (entry - offsets[row]) * pitch + patch_place(row, sizeof(T));
    }
    if (ends_segment(first + k)) {
      code |= ends_patch_segment;
      arrays.listed[listed++] = column(first + k);
    }
    const auto place = [&](int bytes) {
      return std::int64_t{chunk} * patch_chunk_entries +
             place_in_chunk(elements_per_load(bytes, patch_lane_entries), lane_index(), k);
    };
    arrays.codes[place(sizeof(std::uint16_t))] = code;
    arrays.codebook.store(arrays.values, place(arrays.codebook.value_bytes()), value);
  }
}

}  // namespace

template <class T>
std::optional<PatchStorage<T>> build_patches(const Blueprint<T>& blueprint) {
  const CsrPointers<T>& csr = *blueprint.csr;
  const MatrixStatistics& statistics = blueprint.inspection.statistics;
  Allocator& memory = blueprint.memory;
  const auto runs = static_cast<int>(ceil_div(std::int64_t{csr.nnz} + csr.rows, run_work));
  auto first_patch = memory.zeroed<int>(runs + 1);
  const auto cut = [&](Cut* cuts, int* chunks) {
    launch(cut_kernel, striding(cut_kernel, std::int64_t{runs} * warp_size), memory.stream(), csr.offsets,
           csr.rows, runs, first_patch.data(), cuts, chunks);
  };
  cut(nullptr, nullptr);
  const int count = exclusive_sum(first_patch, memory);
  const auto cuts = memory.uninitialised<Cut>(count);
  auto first_chunk = memory.zeroed<int>(count + 1);
  cut(cuts.data(), first_chunk.data());
  const std::int64_t slots = std::int64_t{exclusive_sum(first_chunk, memory)} * patch_chunk_entries;

  PatchStorage<T> storage{.codebook = {blueprint.inspection, memory},
                          .chunks = memory.uninitialised<PatchChunk>(std::int64_t{count} * patch_warps),
                          .listed = memory.uninitialised<int>(csr.nnz),
                          .codes = memory.uninitialised<std::uint16_t>(slots)};
  storage.values = storage.codebook.room_for(slots, memory);
  storage.arrays = {count,
                    storage.chunks.data(),
                    storage.listed.data(),
                    storage.codes.data(),
                    storage.values.data(),
                    storage.codebook.get()};
  const auto totals = memory.zeroed<Totals>(1);
  launch(fill_kernel<T>, {count, patch_threads}, memory.stream(), csr, cuts.data(), first_chunk.data(),
         storage.arrays, totals.data());
  const auto [sizes, listed] = memory.read(totals.data());
  storage.sizes = sizes;
  storage.listed = memory.copy_of(storage.listed.data(), listed);
  storage.arrays.listed = storage.listed.data();
  const std::size_t bytes =
      storage.chunks.bytes() + storage.listed.bytes() + storage.codes.bytes() + storage.values.bytes();
  if (!blueprint.forced && !is_lean(static_cast<std::int64_t>(bytes), statistics)) return std::nullopt;
  return storage;
}

#define WARPSOLVE_INSTANTIATE(T) template std::optional<PatchStorage<T>> build_patches(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
