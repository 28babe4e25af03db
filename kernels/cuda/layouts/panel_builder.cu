// Chooses the panels' shape, and schedules each tile's entries into steps.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/panel_outline.hpp"

namespace warpsolve::detail::cuda {
namespace {

// A listed column costs a gather and a global atomic. Under this many entries for each, two passes are
// faster.
constexpr double least_reuse = 3;
// Above this the list's cost is small, and narrow panels win by overlapping three blocks.
constexpr double ample_reuse = 6;

/// Who adds where in the current step, as bits in shared memory.
struct Claims {
  unsigned* places;  ///< Of this thread's copy of g.
  unsigned* banks;   ///< Of the lanes whose accesses are served together with this one's.
  int bank_count;

  [[nodiscard]] __device__ bool take_place(int place) const { return take(places + place / 32, place % 32); }
  [[nodiscard]] __device__ bool take_place_and_bank(int place) const {
    if (!take(banks, place % bank_count)) return false;
    if (take_place(place)) return true;
    atomicAnd(banks, ~(1U << (place % bank_count)));
    return false;
  }

 private:
  static __device__ bool take(unsigned* word, int bit) {
    return (atomicOr(word, 1U << bit) >> bit & 1U) == 0;
  }
};

/// One thread's entries of a tile that have no step yet.
template <int Most>
struct Unscheduled {
  int places[Most];
  unsigned waiting = 0;

  /// Takes every `stride`-th entry of [begin, end).
  template <class Place>
  __device__ Unscheduled(int begin, int end, int stride, Place place_of) {
#pragma unroll
    for (int k = 0; k < Most; ++k) {
      const bool present = begin + k * stride < end;
      places[k] = present ? place_of(begin + k * stride) : 0;
      if (present) waiting |= 1U << k;
    }
  }

  struct Pick {
    int index = -1;
    unsigned code = contested;
  };

  template <class Accept>
  __device__ Pick first_that(Accept accept) const {
    Pick pick;
#pragma unroll
    for (int k = 0; k < Most; ++k) {
      if (pick.index < 0 && (waiting >> k & 1U) != 0 && accept(places[k]))
        pick = {k, static_cast<unsigned>(places[k])};
    }
    return pick;
  }

  /// Prefers a free bank, then a free place, then padding if the steps left allow, and only then a contest.
  __device__ Pick take(const Claims& claims, int steps_left) {
    Pick pick = first_that([&](int place) { return claims.take_place_and_bank(place); });
    __syncwarp();
    if (pick.index < 0) pick = first_that([&](int place) { return claims.take_place(place); });
    if (pick.index < 0 && __popc(waiting) == steps_left) {
      pick = first_that([](int /*place*/) { return true; });
      pick.code |= contested;
    }
    if (pick.index >= 0) waiting &= ~(1U << pick.index);
    return pick;
  }
};

/// Threads take a crowded column's places in turn.
__device__ int place_of(int column, const int* list, int width) {
  const int first = lower_bound(list, 0, width, column);
  if (first + 1 == width || list[first + 1] != column) return first;
  return first + thread_index() % (lower_bound(list, first, width, column + 1) - first);
}

template <class T>
__global__ void __launch_bounds__(panel_threads_per_multiprocessor)
    schedule_kernel(CsrPointers<T> csr, PanelArrays<T> arrays) {
  constexpr int most_steps = panel_steps_for(sizeof(T));
  constexpr int bank_count = 128 / sizeof(T);
  const Panel panel = arrays.panels[block_index()];
  const int threads = block_threads();
  int* const list = dynamic_shared<int>();
  auto* const bits = reinterpret_cast<unsigned*>(list + arrays.pitch);
  const int place_words = arrays.copies * arrays.pitch / 32;
  const Claims claims{bits + warp_index() % arrays.copies * arrays.pitch / 32,
                      bits + place_words + thread_index() / bank_count, bank_count};
  for (int k = thread_index(); k < panel.width; k += threads) list[k] = arrays.listed[panel.first_listed + k];
  __syncthreads();

  std::uint32_t* word = arrays.codes + std::int64_t{panel.first_word} * threads + thread_index();
  std::int64_t value = std::int64_t{panel.first_step} * threads + thread_index();
  const auto offsets_of = [&](int k) {
    return csr.offsets + panel.first_row + arrays.row_order[panel.first_row + k];
  };
  for (int first = 0, tile_index = panel.first_tile; first < panel.rows; ++tile_index) {
    PanelTile tile =
        tile_from(first, panel.rows, offsets_of(first)[1] - offsets_of(first)[0], threads, most_steps);
    const int lanes = tile.lanes();
    const int steps = tile.steps;
    const int slot = tile.slot_of(thread_index());
    const int begin = tile.has_slot(slot) ? offsets_of(first + slot)[0] + thread_index() % lanes : 0;
    const int end = tile.has_slot(slot) ? offsets_of(first + slot)[1] : 0;
    Unscheduled<most_steps> entries(
        begin, end, lanes, [&](int entry) { return place_of(csr.columns[entry], list, panel.width); });
    unsigned codes = 0;
    for (int step = 0; step < steps; ++step, value += threads) {
      for (int k = thread_index(); k < place_words + threads / bank_count; k += threads) bits[k] = 0;
      __syncthreads();
      const auto pick = entries.take(claims, steps - step);
      if (__syncthreads_or(pick.index >= 0 && pick.code >= contested ? 1 : 0) != 0)
        tile.contested_steps |= 1U << step;
      arrays.codebook.store(arrays.values, value,
                            pick.index >= 0 ? csr.values[begin + pick.index * lanes] : T{});
      codes = step % 2 == 0 ? pick.code : codes | pick.code << 16U;
      if (step % 2 == 1 || step + 1 == steps) {
        *word = codes;
        word += threads;
      }
    }
    if (thread_index() == 0) arrays.tiles[tile_index] = tile;
    first += tile.rows;
  }
}

template <class T>
std::optional<PanelCuts> best_cuts(const Pattern& pattern, const Blueprint<T>& blueprint) {
  const auto cut = [&](int blocks_per_multiprocessor) {
    const PanelShape shape =
        panel_shape(blueprint.inspection.statistics, blueprint.device, blocks_per_multiprocessor);
    return cut_panels(pattern, shape, blueprint.memory);
  };
  const auto reuse = [&](const std::optional<PanelCuts>& cuts) {
    return cuts ? static_cast<double>(pattern.nnz) / cuts->listed : 0;
  };
  std::optional<PanelCuts> cuts = cut(3);
  if (reuse(cuts) < ample_reuse) {
    constexpr double worth_widening = 1.3;
    if (auto wide = cut(1); reuse(wide) > worth_widening * reuse(cuts)) cuts = std::move(wide);
  }
  return reuse(cuts) >= least_reuse || blueprint.forced ? cuts : std::nullopt;
}

}  // namespace

template <class T>
std::optional<PanelStorage<T>> build_panels(const Blueprint<T>& blueprint) {
  const CsrPointers<T>& csr = *blueprint.csr;
  Allocator& memory = blueprint.memory;
  const Pattern pattern = pattern_of(csr);
  const std::optional<PanelCuts> cuts = best_cuts(pattern, blueprint);
  if (!cuts) return std::nullopt;

  const PanelShape shape = cuts->shape;
  PanelStorage<T> storage{.shape = shape,
                          .first_panel = memory.upload(cuts->first_panel),
                          .panels = memory.upload(cuts->panels),
                          .row_order = memory.uninitialised<std::uint16_t>(csr.rows)};
  order_rows(pattern, shape, panel_steps_for(sizeof(T)), storage.panels, storage.row_order.data(),
             memory.stream());
  storage.listed = memory.uninitialised<int>(cuts->room);
  list_columns(pattern, shape, shape.copies_of_g(round_up(cuts->widest, warp_size)), storage.panels,
               storage.listed.data(), memory.stream());
  std::vector<Panel> panels = memory.download(storage.panels.data(), storage.panels.size());
  Panel total{};
  std::int64_t places = 0;
  for (Panel& panel : panels) {
    places += panel.width;
    total.width = std::max(total.width, panel.width);
    panel.first_tile = std::exchange(total.tiles, total.tiles + panel.tiles);
    panel.first_step = std::exchange(total.steps, total.steps + panel.steps);
    panel.first_word = std::exchange(total.words, total.words + panel.words);
  }
  const std::int64_t slots = std::int64_t{total.steps} * shape.threads;
  const std::int64_t words = std::int64_t{total.words} * shape.threads;
  const std::int64_t bytes = slots * std::int64_t{sizeof(T)} + 4 * (words + cuts->room) + 2L * csr.rows;
  if (!blueprint.forced && !is_lean(bytes, blueprint.inspection.statistics)) return std::nullopt;

  memory.copy(storage.panels.data(), panels.data(), storage.panels.bytes());
  storage.tiles = memory.zeroed<PanelTile>(total.tiles + 1);
  storage.codes = memory.uninitialised<std::uint32_t>(words);
  storage.codebook = {blueprint.inspection, memory};
  storage.values = storage.codebook.room_for(slots, memory);
  const int pitch = round_up(total.width, warp_size);
  const int copies = shape.copies_of_g(pitch);
  storage.arrays = {storage.first_panel.data(),
                    storage.panels.data(),
                    storage.tiles.data(),
                    storage.listed.data(),
                    storage.row_order.data(),
                    storage.codes.data(),
                    storage.values.data(),
                    storage.values.data() + storage.values.size(),
                    storage.codebook.get(),
                    pitch,
                    copies};
  storage.has_repeats = places - cuts->listed > cuts->listed / 100;
  allow_all_shared_memory(schedule_kernel<T>);
  launch(schedule_kernel<T>,
         {storage.panels.size(), shape.threads, sizeof(int) * (pitch + copies * pitch / 32 + shape.threads)},
         memory.stream(), csr, storage.arrays);
  memory.wait();
  return storage;
}

#define WARPSOLVE_INSTANTIATE(T) template std::optional<PanelStorage<T>> build_panels(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
