// One pass over a matrix whose nearby rows share columns. A panel's slice of x and its share of g sit in shared
// memory. Shared memory has no floating-point atomic add, only a slow compare-and-swap loop; so the builder
// orders each thread's entries such that, in each step, the block's threads add to different places. Steps are
// then plain loads and stores between barriers, and only the few contested entries take the loop.
// Bytes an entry: the value and 2.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/layouts/panel_storage.hpp"
#include "kernels/plan/knob.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// One thread's entries of a tile. Padding is a contested zero.
template <class T>
struct Entries {
  static constexpr int most = panel_steps_for(sizeof(T));
  int steps;
  std::uint32_t words[most / 2];
  T values[most];

  [[nodiscard]] __device__ unsigned place(int step) const { return (words[step / 2] >> (step % 2 * 16)) & (contested - 1); }
  [[nodiscard]] __device__ bool is_contested(int step) const { return (words[step / 2] & (contested << (step % 2 * 16))) != 0; }

  template <int Threads>
  __device__ void load(const std::uint32_t* from_words, const T* from_values) {
#pragma unroll
    for (int step = 0; step < most; step += 2) words[step / 2] = step < steps ? __ldcs(from_words + step / 2 * Threads) : 0;
#pragma unroll
    for (int step = 0; step < most; ++step) values[step] = step < steps ? load_streaming(from_values + step * Threads) : T{};
  }

  [[nodiscard]] __device__ T dot(const T* x) const {
    T sum{};
#pragma unroll
    for (int step = 0; step < most; ++step) {
      if (step < steps) sum = multiply_add(values[step], x[place(step)], sum);
    }
    return sum;
  }

  /// By the whole block.
  __device__ void add_to(T* g, T t) const {
#pragma unroll
    for (int step = 0; step < most; ++step) {
      if (step >= steps) break;
      __syncthreads();
      if (!is_contested(step)) g[place(step)] = multiply_add(conjugate(values[step]), t, g[place(step)]);
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < most; ++step) {
      if (is_contested(step) && !is_zero(values[step])) {
        atomic_add_parts(g + place(step), multiply_add(conjugate(values[step]), t, T{}));
      }
    }
  }
};

template <int Threads, class T>
__device__ void stage_panel(const PanelArrays<T>& arrays, const Panel& panel, const T* x, T* shared) {
  constexpr int in_flight = 8;
  for (int first = thread_index(); first < panel.width; first += in_flight * Threads) {
    T values[in_flight];
#pragma unroll
    for (int u = 0; u < in_flight; ++u) {
      const int place = first + u * Threads;
      values[u] = x != nullptr && place < panel.width ? load_constant(x + load_constant(arrays.listed + panel.first_listed + place)) : T{};
    }
#pragma unroll
    for (int u = 0; u < in_flight; ++u) {
      if (first + u * Threads < panel.width) shared[first + u * Threads] = values[u];
    }
  }
}

/// Leaves the copies zero for the next panel.
template <int Threads, class T>
__device__ void flush_panel(const PanelArrays<T>& arrays, const Panel& panel, T* copies, T* g) {
  constexpr int in_flight = 8;
  for (int first = thread_index(); first < panel.width; first += in_flight * Threads) {
    int columns[in_flight];
#pragma unroll
    for (int u = 0; u < in_flight; ++u) {
      const int place = first + u * Threads;
      columns[u] = place < panel.width ? load_constant(arrays.listed + panel.first_listed + place) : -1;
    }
#pragma unroll
    for (int u = 0; u < in_flight; ++u) {
      if (columns[u] < 0) break;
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
    panels_kernel(PanelArrays<T> arrays, Pass<T> pass, T* g, int ahead) {
  const SweepScalars<T> scalars = *pass.operation.scalars;
  if (scalars.done) return;
  T* const x = dynamic_shared<T>();
  T* const copies = x + arrays.pitch;
  T* const my_g = copies + warp_index() % arrays.copies * arrays.pitch;
  for (int k = thread_index(); k < arrays.copies * arrays.pitch; k += Threads) copies[k] = T{};

  double square = 0;
  const int last_panel = arrays.first_panel[block_index() + 1];
  for (int p = arrays.first_panel[block_index()]; p < last_panel; ++p) {
    const Panel panel = arrays.panels[p];
    const std::uint32_t* words = arrays.codes + std::int64_t{panel.first_word} * Threads;
    const T* values = arrays.values + std::int64_t{panel.first_step} * Threads;
    PanelTile next = arrays.tiles[panel.first_tile];
    if (warp_index() == 0) prefetch(arrays.row_order + panel.first_row, panel.rows);
    if (warp_index() == 1 && pass.operation.y != nullptr) prefetch(pass.operation.y + panel.first_row, panel.rows);
    stage_panel<Threads>(arrays, panel, pass.operation.x, x);
    __syncthreads();

    for (int k = 1; k <= panel.tiles; ++k) {
      const PanelTile tile = next;
      next = arrays.tiles[panel.first_tile + k];
      const int slot = thread_index() >> tile.log_lanes;
      const int row = slot < tile.rows ? panel.first_row + arrays.row_order[panel.first_row + tile.first_row + slot] : -1;
      Entries<T> entries;
      entries.steps = tile.steps;
      entries.template load<Threads>(words + thread_index(), values + thread_index());
      words += tile.code_words() * Threads;
      values += tile.steps * Threads;
      const T y = row >= 0 ? pass.operation.y_at(row) : T{};
      // The next tile arrives in L2 while this one is stepped through.
      if (ahead != 0 && warp_index() == 0 && (k < panel.tiles || p + 1 < last_panel)) {
        prefetch(words, next.code_words() * Threads);
        prefetch(values, next.steps * Threads);
      }

      const T t = combine(scalars, lanes_sum(entries.dot(x), 1 << tile.log_lanes), y);
      if (row >= 0 && thread_index() == slot << tile.log_lanes) {
        square += squared_magnitude(t);
        if (pass.t != nullptr) pass.t[row] = t;
      }
      if (pass.wants_g) entries.add_to(my_g, t);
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
    const Launch shape{storage_.shape.blocks, storage_.shape.threads, sizeof(T) * (1 + arrays.copies) * arrays.pitch};
    launch(kernel_, shape, stream, arrays, pass, g_.data(), knob("AHEAD", 1));
    return {Partials<T>{.data = g_.data(), .length = static_cast<int>(g_.size()), .clear = true}, storage_.shape.blocks};
  }

 private:
  PanelStorage<T> storage_;
  Buffer<T> g_;
  void (*kernel_)(PanelArrays<T>, Pass<T>, T*, int);
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_panels(const Blueprint<T>& blueprint) {
  auto storage = build_panels(blueprint);
  if (!storage) return nullptr;
  return std::make_unique<Panels<T>>(std::move(*storage), blueprint.memory.template zeroed<T>(blueprint.csr->cols));
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_panels(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
