// One pass over a matrix whose nearby rows share columns. A panel's slice of x and its share of g sit in
// shared memory. Shared memory has no floating-point atomic add, only a slow compare-and-swap loop; so the
// builder orders each thread's entries such that, in each step, the block's threads add to different places.
// Steps are then plain loads and stores between barriers, and only the few contested entries take the loop.
// Bytes an entry: the value and 2.
#include <cuda_pipeline_primitives.h>

#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/layouts/panel_entries.cuh"
#include "kernels/cuda/layouts/panel_storage.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// The columns at places first, first + Threads and so on.
template <int Threads, int Count, class T>
__device__ void load_columns(const PanelArrays<T>& arrays, const Panel& panel, int first,
                             int (&columns)[Count]) {
#pragma unroll
  for (int u = 0; u < Count; ++u) {
    if (u * Threads < panel.width - first)
      columns[u] = load_constant(arrays.listed + panel.first_listed + first + u * Threads);
  }
}

constexpr int columns_in_flight = 10;

/// Only starts the copies.
template <int Threads, class T>
__device__ void stage_panel(const PanelArrays<T>& arrays, const Panel& panel, const T* x, T* shared) {
#pragma unroll 1
  for (int first = thread_index(); first < panel.width; first += columns_in_flight * Threads) {
    int columns[columns_in_flight]{};
    load_columns<Threads>(arrays, panel, first, columns);
#pragma unroll
    for (int u = 0; u < columns_in_flight; ++u) {
      if (u * Threads < panel.width - first)
        __pipeline_memcpy_async(shared + first + u * Threads, x + columns[u], sizeof(T));
    }
  }
  __pipeline_commit();
}

/// By the whole warp. Atomics on one address queue up, so the first lane of each run of a column takes its
/// terms.
template <class T>
__device__ bool merge_repeats(int column, T& sum) {
  const bool leads = shuffle_up(column, 1) != column || lane_index() == 0;
  const unsigned later_leaders = lanes_where(leads) >> lane_index() >> 1U;
  if (!any_lane(!leads)) return true;
  const int followers =
      later_leaders != 0 ? __ffs(static_cast<int>(later_leaders)) - 1 : warp_size - 1 - lane_index();
#pragma unroll 1
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T after = shuffle(sum, lane_index() + distance);
    if (distance <= followers) sum += after;
  }
  return leads;
}

/// Leaves the copies zero for the next panel.
template <class T>
__device__ T take_sum(T* copies, int place, int pitch, int end) {
  T sum{};
#pragma unroll 1
  for (int at = place; at < end; at += pitch) {
    sum += copies[at];
    copies[at] = T{};
  }
  return sum;
}

template <int Threads, class T>
__device__ void flush_panel(const PanelArrays<T>& arrays, const Panel& panel, T* copies, T* g) {
  for (int first = thread_index(); first < panel.width; first += columns_in_flight * Threads) {
    int columns[columns_in_flight]{};
    load_columns<Threads>(arrays, panel, first, columns);
#pragma unroll
    for (int u = 0; u < columns_in_flight; ++u) {
      if (u * Threads >= panel.width - first) break;
      atomic_add(g + columns[u],
                 take_sum(copies, first + u * Threads, arrays.pitch, arrays.copies * arrays.pitch));
    }
  }
}

template <int Threads, class T>
__device__ void flush_with_repeats(const int* listed, int width, int pitch, int end, T* copies, T* g) {
  constexpr int in_flight = 6;
  for (int first = thread_index(); first - lane_index() < width; first += in_flight * Threads) {
    int columns[in_flight];
#pragma unroll
    for (int u = 0; u < in_flight; ++u)
      columns[u] = load_constant(listed + min(first + u * Threads, width - 1));
#pragma unroll
    for (int u = 0; u < in_flight; ++u) {
      const bool inside = first + u * Threads < width;
      T sum = inside ? take_sum(copies, first + u * Threads, pitch, end) : T{};
      if (merge_repeats(columns[u], sum) && inside) atomic_add(g + columns[u], sum);
    }
  }
}

/// One block's pass over its panels.
template <class T, class Stored, int Threads, bool Repeats>
class PanelPass {
 public:
  __device__ PanelPass(const PanelArrays<T>& arrays, const Pass<T>& pass, SweepScalars<T> scalars)
      : arrays_(arrays), pass_(pass), scalars_(scalars) {
    for (int k = thread_index(); k < arrays.copies * arrays.pitch; k += Threads) copies()[k] = T{};
  }

  __device__ void run(const Panel& panel, T* g) {
    words_ = arrays_.codes + std::int64_t{panel.first_word} * Threads;
    values_ = static_cast<const Stored*>(arrays_.values) + std::int64_t{panel.first_step} * Threads;
    // Kept packed, since unpacking would wait for the load.
    const auto packed_tile = [&](int k) {
      return __ldg(reinterpret_cast<const uint2*>(arrays_.tiles + panel.first_tile + k));
    };
    uint2 next = packed_tile(0);
    if (warp_index() == 0) prefetch(arrays_.row_order + panel.first_row, panel.rows);
    if (warp_index() == 1 && pass_.operation.y != nullptr)
      prefetch(pass_.operation.y + panel.first_row, panel.rows);
    if (pass_.operation.x != nullptr) stage_panel<Threads>(arrays_, panel, pass_.operation.x, x_);
    for (int k = 0; k < panel.tiles; ++k) {
      const auto tile = __builtin_bit_cast(PanelTile, next);
      next = packed_tile(k + 1);
      run_tile(panel, tile, k == 0);
    }
    __syncthreads();
    if (!pass_.wants_g) return;
    if constexpr (Repeats) {
      return flush_with_repeats<Threads>(arrays_.listed + panel.first_listed, panel.width, arrays_.pitch,
                                         arrays_.copies * arrays_.pitch, copies(), g);
    } else {
      flush_panel<Threads>(arrays_, panel, copies(), g);
    }
  }

  [[nodiscard]] __device__ double square() const { return square_; }

 private:
  [[nodiscard]] __device__ T* copies() const { return x_ + arrays_.pitch; }

  [[nodiscard]] __device__ int row_of(const Panel& panel, const PanelTile& tile) const {
    const int slot = min(tile.slot_of(thread_index()), tile.rows - 1);
    return panel.first_row + load_constant(arrays_.row_order + (panel.first_row + tile.first_row + slot));
  }

  /// Returns w t. Threads past the tile's last row may see its t for its y, but their entries are zeros.
  __device__ T finish_row(const PanelTile& tile, int row, T sum, T y, RealOf<T> weight) {
    const T t = combine(scalars_, lanes_sum(sum, tile.lanes()), y);
    if (tile.has_slot(tile.slot_of(thread_index())) && (thread_index() & (tile.lanes() - 1)) == 0) {
      square_ += pass_.operation.keep(row, t, weight);
    }
    return weight * t;
  }

  /// The next tile can arrive in L2 meanwhile. That loads the link between L2's halves, so it pays only where
  /// the blocks' own loads are too few to keep memory busy.
  __device__ void move_past(const PanelTile& tile) {
    words_ += tile.code_words() * Threads;
    values_ += tile.steps * Threads;
    const bool few_loads = Threads == panel_threads_per_multiprocessor || tile.steps * sizeof(Stored) < 100;
    if (few_loads && warp_index() == 0 && values_ + tile.steps * Threads <= arrays_.values_end) {
      prefetch(words_, tile.steps / 2 * Threads);
      prefetch(values_, tile.steps * Threads);
    }
  }

  __device__ void run_tile(const Panel& panel, const PanelTile& tile, bool is_first) {
    if (tile.steps == 0) {
      const int row = row_of(panel, tile);
      finish_row(tile, row, T{}, pass_.operation.y_at(row), pass_.operation.w_at(row));
      return;
    }
    const std::uint32_t* const words = words_ + thread_index();
    const Stored* const values = values_ + thread_index();
    move_past(tile);
    T t;
    unsigned left_out = 0;
    with_even_steps<2, panel_steps_for(sizeof(T))>(tile.steps, [&](auto steps) {
      PanelEntries<T, Stored, steps> entries(tile, words, values, Threads);
      const int row = row_of(panel, tile);
      const T y = pass_.operation.y_at(row);
      const RealOf<T> weight = pass_.operation.w_at(row);
      entries.unpack(arrays_.codebook);
      if (is_first) {
        __pipeline_wait_prior(0);
        __syncthreads();
      }
      t = finish_row(tile, row, pass_.operation.x != nullptr ? entries.dot(x_) : T{}, y, weight);
      if (pass_.wants_g) left_out = entries.add_to(my_g_, t, tile.contested_steps);
    });
    add_contested<Threads>(left_out, words, values, arrays_.codebook, my_g_, t);
  }

  const PanelArrays<T>& arrays_;
  const Pass<T>& pass_;
  SweepScalars<T> scalars_;
  T* x_ = kept_dynamic_shared<T>();
  T* my_g_ = copies() + warp_index() % arrays_.copies * arrays_.pitch;
  const std::uint32_t* words_ = nullptr;
  const Stored* values_ = nullptr;
  double square_ = 0;
};

template <class T, class Stored, int Threads, bool Repeats>
__global__ void __launch_bounds__(Threads, panel_threads_per_multiprocessor / Threads)
    panels_kernel(PanelArrays<T> arrays, Pass<T> pass, T* g) {
  await_previous_kernel();
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  PanelPass<T, Stored, Threads, Repeats> block(arrays, pass, scalars);
  const int last_panel = arrays.first_panel[block_index() + 1];
  for (int p = arrays.first_panel[block_index()]; p < last_panel; ++p) {
    const Panel panel = arrays.panels[p];
    if (warp_index() == 2 && p + 1 < last_panel) {
      prefetch(arrays.listed + arrays.panels[p + 1].first_listed, arrays.panels[p + 1].width);
    }
    block.run(panel, g);
  }
  store_block_square(pass.squares, block.square());
}

template <class T>
Entries<T> entries_of(const PanelStorage<T>& storage, int cols) {
  const int threads = storage.shape.threads;
  const auto visit = [arrays = storage.arrays, threads] __device__(std::int64_t item,
                                                                   const EntrySink<T>& sink) {
    const Panel panel = arrays.panels[item / threads];
    const auto thread = static_cast<int>(item % threads);
    const std::uint32_t* words = arrays.codes + std::int64_t{panel.first_word} * threads + thread;
    std::int64_t first_value = std::int64_t{panel.first_step} * threads + thread;
    for (int k = 0; k < panel.tiles; ++k) {
      const PanelTile tile = arrays.tiles[panel.first_tile + k];
      const int slot = tile.slot_of(thread);
      const int steps = tile.has_slot(slot) ? tile.steps : 0;
      for (int step = 0; step < steps; ++step) {
        const unsigned place = (words[step / 2 * threads] >> (step % 2 * 16)) & (contested - 1);
        sink.add(panel.first_row + arrays.row_order[panel.first_row + tile.first_row + slot],
                 arrays.listed[panel.first_listed + place],
                 arrays.codebook.at(arrays.values, first_value + step * threads));
      }
      words += tile.code_words() * threads;
      first_value += tile.steps * threads;
    }
  };
  return walk_entries<T>(static_cast<int>(storage.row_order.size()), cols, storage.panels.size() * threads,
                         visit);
}

template <class T>
class Panels final : public OnePass<T> {
 public:
  Panels(PanelStorage<T> storage, Buffer<T> g)
      : storage_(std::move(storage)),
        g_(std::move(g)),
        kernel_(with_stored_type<T>(storage_.arrays.codebook.packing, [&]<class Stored>(Stored) {
          constexpr int all = panel_threads_per_multiprocessor;
          // Merging takes registers that the tiles can use.
          if (storage_.shape.threads == all) {
            return storage_.has_repeats ? panels_kernel<T, Stored, all, true>
                                        : panels_kernel<T, Stored, all, false>;
          }
          return storage_.has_repeats ? panels_kernel<T, Stored, all / 3, true>
                                      : panels_kernel<T, Stored, all / 3, false>;
        })) {
    allow_all_shared_memory(kernel_);
  }

  [[nodiscard]] Entries<T> entries() const override {
    return entries_of(storage_, static_cast<int>(g_.size()));
  }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    const PanelArrays<T>& arrays = storage_.arrays;
    const Launch shape{storage_.shape.blocks, storage_.shape.threads,
                       sizeof(T) * (1 + arrays.copies) * arrays.pitch};
    launch(kernel_, chained(shape), stream, arrays, pass, g_.data());
    return {Partials<T>{.data = g_.data(), .length = static_cast<int>(g_.size()), .clear = true},
            storage_.shape.blocks};
  }

 private:
  PanelStorage<T> storage_;
  Buffer<T> g_;
  void (*kernel_)(PanelArrays<T>, Pass<T>, T*);
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_panels(const Blueprint<T>& blueprint) {
  auto storage = build_panels(blueprint);
  if (!storage) return nullptr;
  return std::make_unique<Panels<T>>(std::move(*storage),
                                     blueprint.memory.template zeroed<T>(blueprint.csr->cols));
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_panels(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
