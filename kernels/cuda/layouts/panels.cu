// One pass over a matrix whose nearby rows share columns. A panel's slice of x and its share of g sit in
// shared memory. Shared memory has no floating-point atomic add, only a slow compare-and-swap loop; so the
// builder orders each thread's entries such that, in each step, the block's threads add to different places.
// Steps are then plain loads and stores between barriers, and only the few contested entries take the loop.
// Bytes an entry: the value and 2.
#include <cuda_pipeline_primitives.h>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/layouts/panel_storage.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
__device__ void add_atomically(T* to, T value, T t) {
  if (!is_zero(value)) atomic_add_parts(to, multiply_add(conjugate(value), t, T{}));
}

/// One thread's entries of a tile with Steps or Steps - 1 steps. Padding is a contested zero.
template <class T, int Steps>
class Entries {
 public:
  __device__ Entries(const PanelTile& tile, const std::uint32_t* words, const T* values, int threads)
      : has_last_(tile.steps == Steps) {
#pragma unroll
    for (int k = 0; k < Steps / 2; ++k) words_[k] = __ldcs(words + k * threads);
#pragma unroll
    for (int step = 0; step < Steps; ++step)
      values_[step] = load_streaming(values + (has(step) ? step : 0) * threads);
  }

  [[nodiscard]] __device__ T dot(const T* x) const {
    T sum{};
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
      if (has(step)) sum = multiply_add(values_[step], x[place(step)], sum);
    }
    return sum;
  }

  /// By the whole block. Contests mostly fall in the last steps; it returns the earlier ones, and leaves them
  /// out.
  [[nodiscard]] __device__ unsigned add_to(T* g, T t, unsigned contested_steps) const {
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
      if (!has(step)) break;
      T* const to = g + place(step);
      __syncthreads();
      const T sum = multiply_add(conjugate(values_[step]), t, is_contested(step) ? T{} : *to);
      if (!is_contested(step)) *to = sum;
    }
    if (contested_steps == 0) return 0;
    __syncthreads();
    constexpr int early = Steps > 3 ? Steps - 3 : 0;
#pragma unroll
    for (int step = early; step < Steps; ++step) {
      if (has(step) && is_contested(step)) add_atomically(g + place(step), values_[step], t);
    }
    return contested_steps & ((1U << early) - 1);
  }

 private:
  [[nodiscard]] __device__ bool has(int step) const { return step + 1 < Steps || has_last_; }
  [[nodiscard]] __device__ unsigned place(int step) const {
    return (words_[step / 2] >> (step % 2 * 16)) & (contested - 1);
  }
  [[nodiscard]] __device__ bool is_contested(int step) const {
    return has_any(words_[step / 2], contested << (step % 2 * 16));
  }

  bool has_last_;
  std::uint32_t words_[Steps / 2];
  T values_[Steps];
};

/// Early contests are rare, so their steps are simply read again.
template <int Threads, class T>
__device__ void add_contested(unsigned steps, const std::uint32_t* words, const T* values, T* g, T t) {
  for (; steps != 0; steps &= steps - 1) {
    const int step = __ffs(static_cast<int>(steps)) - 1;
    const unsigned code = __ldcs(words + step / 2 * Threads) >> (step % 2 * 16);
    const T value = load_streaming(values + step * Threads);
    if ((code & contested) != 0) add_atomically(g + (code & (contested - 1)), value, t);
  }
}

/// Calls use(std::integral_constant) with the even number in [Low, High] that `steps` rounds up to. Code for
/// a known count has half the instructions of code that tests at each step.
template <int Low, int High, class Use>
__device__ void with_even_steps(int steps, Use use) {
  if constexpr (Low == High) {
    use(std::integral_constant<int, Low>());
  } else if (constexpr int middle = (Low + High) / 4 * 2; steps <= middle) {
    with_even_steps<Low, middle>(steps, use);
  } else {
    with_even_steps<middle + 2, High>(steps, use);
  }
}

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

/// Leaves the copies zero for the next panel.
template <int Threads, class T>
__device__ void flush_panel(const PanelArrays<T>& arrays, const Panel& panel, T* copies, T* g) {
  for (int first = thread_index(); first < panel.width; first += columns_in_flight * Threads) {
    int columns[columns_in_flight]{};
    load_columns<Threads>(arrays, panel, first, columns);
#pragma unroll
    for (int u = 0; u < columns_in_flight; ++u) {
      if (u * Threads >= panel.width - first) break;
      T sum{};
#pragma unroll 1
      for (int at = first + u * Threads; at < arrays.copies * arrays.pitch; at += arrays.pitch) {
        sum += copies[at];
        copies[at] = T{};
      }
      atomic_add(g + columns[u], sum);
    }
  }
}

template <class T, int Threads>
__global__ void __launch_bounds__(Threads, panel_threads_per_multiprocessor / Threads)
    panels_kernel(PanelArrays<T> arrays, Pass<T> pass, T* g) {
  const SweepScalars<T> scalars = *pass.operation.scalars;
  if (scalars.done) return;
  T* const x = kept_dynamic_shared<T>();
  T* const copies = x + arrays.pitch;
  T* const my_g = copies + warp_index() % arrays.copies * arrays.pitch;
  for (int k = thread_index(); k < arrays.copies * arrays.pitch; k += Threads) copies[k] = T{};

  double square = 0;
  const int last_panel = arrays.first_panel[block_index() + 1];
  for (int p = arrays.first_panel[block_index()]; p < last_panel; ++p) {
    const Panel panel = arrays.panels[p];
    const std::uint32_t* words = arrays.codes + std::int64_t{panel.first_word} * Threads;
    const T* values = arrays.values + std::int64_t{panel.first_step} * Threads;
    // Kept packed, since unpacking would wait for the load.
    const auto packed_tile = [&](int k) {
      return __ldg(reinterpret_cast<const uint2*>(arrays.tiles + panel.first_tile + k));
    };
    uint2 next = packed_tile(0);
    if (warp_index() == 0) prefetch(arrays.row_order + panel.first_row, panel.rows);
    if (warp_index() == 1 && pass.operation.y != nullptr)
      prefetch(pass.operation.y + panel.first_row, panel.rows);
    if (warp_index() == 2 && p + 1 < last_panel)
      prefetch(arrays.listed + panel.first_listed + panel.width, arrays.panels[p + 1].width);
    if (pass.operation.x != nullptr) stage_panel<Threads>(arrays, panel, pass.operation.x, x);

    for (int k = 1; k <= panel.tiles; ++k) {
      const auto tile = __builtin_bit_cast(PanelTile, next);
      next = packed_tile(k);
      const int slot = thread_index() >> tile.log_lanes;
      const auto load_row = [&] {
        return panel.first_row + load_constant(arrays.row_order +
                                               (panel.first_row + tile.first_row + min(slot, tile.rows - 1)));
      };
      const std::uint32_t* const my_words = words + thread_index();
      const T* const my_values = values + thread_index();
      words += tile.code_words() * Threads;
      values += tile.steps * Threads;
      // The next tile can arrive in L2 meanwhile. That loads the link between L2's halves, so it pays only
      // where the blocks' own loads are too few to keep memory busy.
      const bool few_loads = Threads == panel_threads_per_multiprocessor || tile.steps * sizeof(T) < 100;
      if (few_loads && warp_index() == 0 && values + tile.steps * Threads <= arrays.values_end) {
        prefetch(words, tile.steps / 2 * Threads);
        prefetch(values, tile.steps * Threads);
      }
      const auto finish_row = [&](int row, T sum, T y) {
        const T t = combine(scalars, lanes_sum(sum, 1 << tile.log_lanes), y);
        if (slot < tile.rows && thread_index() == slot << tile.log_lanes) {
          square += squared_magnitude(t);
          if (pass.t != nullptr) pass.t[row] = t;
        }
        return t;
      };
      if (tile.steps == 0) {
        finish_row(load_row(), T{}, pass.operation.y_at(load_row()));
        continue;
      }
      T t;
      unsigned left_out = 0;
      with_even_steps<2, panel_steps_for(sizeof(T))>(tile.steps, [&](auto steps) {
        const Entries<T, steps> entries(tile, my_words, my_values, Threads);
        const int row = load_row();
        const T y = pass.operation.y_at(row);
        if (k == 1) {
          __pipeline_wait_prior(0);
          __syncthreads();
        }
        t = finish_row(row, pass.operation.x != nullptr ? entries.dot(x) : T{}, y);
        if (pass.wants_g) left_out = entries.add_to(my_g, t, tile.contested_steps);
      });
      add_contested<Threads>(left_out, my_words, my_values, my_g, t);
    }
    __syncthreads();
    if (pass.wants_g) flush_panel<Threads>(arrays, panel, copies, g);
  }
  store_block_square(pass.squares, square);
}

template <class T>
class Panels final : public OnePass<T> {
 public:
  Panels(PanelStorage<T> storage, Buffer<T> g)
      : storage_(std::move(storage)),
        g_(std::move(g)),
        kernel_(storage_.shape.threads == panel_threads_per_multiprocessor
                    ? panels_kernel<T, panel_threads_per_multiprocessor>
                    : panels_kernel<T, panel_threads_per_multiprocessor / 3>) {
    allow_all_shared_memory(kernel_);
  }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    const PanelArrays<T>& arrays = storage_.arrays;
    const Launch shape{storage_.shape.blocks, storage_.shape.threads,
                       sizeof(T) * (1 + arrays.copies) * arrays.pitch};
    launch(kernel_, shape, stream, arrays, pass, g_.data());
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
