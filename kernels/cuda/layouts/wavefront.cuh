// A whole sweep over a few diagonals in one kernel (see plan/wavefront_shape.hpp). The rows that add to a column's
// g are the rows that read its x, so once they are done it can be updated in place, and g never leaves L2.
// Bytes: each value, y, and each of the method's vectors once each way.
#pragma once

#include <cuda/atomic>

#include "kernels/cuda/layouts/diagonal_row.cuh"
#include "kernels/cuda/passes.cuh"

namespace warpsolve::detail::cuda {

/// The last warp's part in the barrier that ends wave w: no worker goes on before the wave that it needs is done.
__device__ inline void keep_in_step(const WavefrontShape& shape, unsigned* arrivals, int w) {
  using Counter = ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device>;
  const int needed = w + 1 - shape.lag;
  if (thread_index() == wavefront_workers && needed >= 0 && w + 1 < shape.waves) {
    while (Counter(arrivals[needed]).load(::cuda::memory_order_relaxed) != gridDim.x) {
    }
    (void)Counter(arrivals[needed]).load(::cuda::memory_order_acquire);
  }
  __syncwarp();
  __syncthreads();
  if (thread_index() == wavefront_workers && w + shape.lag < shape.waves) Counter(arrivals[w]).fetch_add(1, ::cuda::memory_order_release);
}

template <class Step, class T = Step::Value>
__global__ void __launch_bounds__(default_threads, wavefront_blocks_per_multiprocessor(sizeof(T)))
    wavefront_kernel(const __grid_constant__ Step step, const __grid_constant__ Wavefront<T> wavefront, Reduction reduction) {
  const typename Step::State state = *step.state;
  if (state.done) return;
  const Diagonals<T>& matrix = wavefront.matrix;
  const WavefrontShape& shape = wavefront.shape;
  const auto in_ring = [&](unsigned place) { return min(place, place - shape.ring); };
  const int behind = shape.lag * shape.wave();
  typename Step::Totals totals{};
  double square = 0;
  int row = block_index() * wavefront_workers + thread_index();
  auto row_place = static_cast<unsigned>(row);
  auto column_place = row_place;

  for (int w = 0; w < shape.waves; ++w) {
#pragma unroll 1
    for (int round = 0; round < shape.rounds && thread_index() < wavefront_workers; ++round) {
      const DiagonalRow<T, few_diagonals> entries(matrix, row_operation(step), row);
      const int j = row - behind + shape.lowest;
      T g{};
      ElementsOf<Step> elements{};
      if (matrix.has_column(j)) {
        g = load_as_vector(wavefront.ring + column_place, [](const auto* address) { return __ldcg(address); });
        for (std::size_t k = 0; k < elements.size(); ++k) elements[k] = load_streaming(step.vectors[k] + j);
      }

      const T t = entries.t(state);
      square += squared_magnitude(t);
      if (row - lane_index() < matrix.rows) {
        entries.scatter(matrix, t, [&](int d) { return wavefront.ring + in_ring(row_place + matrix.offsets[d] - shape.lowest); });
      }
      if (matrix.has_column(j)) {
        wavefront.ring[column_place] = T{};
        step.column(state, g, elements, totals);
        for (std::size_t k = 0; k < elements.size(); ++k) store_streaming(step.vectors[k] + j, elements[k]);
      }
      const int stride = shape.blocks * wavefront_workers;
      row += stride;
      row_place = in_ring(row_place + stride);
      if (w >= shape.lag) column_place = in_ring(column_place + stride);
    }
    keep_in_step(shape, wavefront.arrivals, w);
  }
  if (!finish_sweep(step, square, totals, reduction)) return;
  for (int w = thread_index(); w < shape.waves; w += default_threads) wavefront.arrivals[w] = 0;
}

template <class Step>
void launch_wavefront(const Step& step, const Wavefront<typename Step::Value>& wavefront, Reduction reduction, cudaStream_t stream) {
  launch(wavefront_kernel<Step>, {wavefront.shape.blocks, default_threads, 0, true}, stream, step, wavefront, reduction);
}

}  // namespace warpsolve::detail::cuda
