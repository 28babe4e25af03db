// The kernels that run a method's own code: its column pass, fused with the last stage of the adjoint
// product, and passes with no product. The last block to finish adds up the sums, in a fixed order, and runs
// `then`.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/source.cuh"

namespace warpsolve::detail::cuda {

inline constexpr std::size_t most_pass_sums = 6;

struct Reduction {
  double* of_blocks;   ///< most_pass_sums for each of most_blocks.
  unsigned* finished;  ///< Zero between kernels.
};

/// Shares of |t|^2, as the row kernels left them.
struct Squares {
  const double* data;
  int count;

  [[nodiscard]] __device__ double block_total() const {
    double sum = 0;
    for (int k = thread_index(); k < count; k += default_threads) sum += data[k];
    return block_sums(Sums<1>{sum})[0];
  }
};

/// Returns true in every thread of the last block, with `sums` then those of the whole grid.
template <std::size_t Count>
__device__ bool reduce_over_grid(Sums<Count>& sums, const Reduction& reduction) {
  static_assert(Count <= most_pass_sums);
  sums = block_sums(sums);
  if (grid_blocks() == 1) return true;
  bool last = false;
  if (thread_index() == 0) {
    for (std::size_t k = 0; k < Count; ++k) reduction.of_blocks[k * most_blocks + block_index()] = sums[k];
    __threadfence();
    last = atomicInc(reduction.finished, grid_blocks() - 1) == gridDim.x - 1;
    if (last) __threadfence();
  }
  if (__syncthreads_or(last ? 1 : 0) == 0) return false;
  sums = {};
  for (int block = thread_index(); block < grid_blocks(); block += default_threads) {
    for (std::size_t k = 0; k < Count; ++k) sums[k] += __ldcg(reduction.of_blocks + k * most_blocks + block);
  }
  sums = block_sums(sums);
  return true;
}

/// Ends a sweep, given each thread's share of |t|^2 and of the step's sums.
template <class Step>
__device__ void finish_sweep(const Step& step, double square, const typename Step::Totals& totals,
                             const Reduction& reduction) {
  constexpr std::size_t count = std::tuple_size_v<typename Step::Totals>;
  Sums<count + 1> sums;
  for (std::size_t k = 0; k < count; ++k) sums[k] = totals[k];
  sums[count] = square;
  if (!reduce_over_grid(sums, reduction) || thread_index() != 0) return;
  typename Step::Totals all;
  for (std::size_t k = 0; k < count; ++k) all[k] = sums[k];
  // Read afresh, so that the caller's loop keeps only the fields that it uses in registers.
  typename Step::State state = *step.state;
  run_between(step, state, sums[count]);
  step.then(state, sums[count], all);
  *step.state = state;
  run_record(state);
}

template <class Step, class Product>
__global__ void __launch_bounds__(default_threads)
    column_kernel(Step step, Product product, Squares squares, Reduction reduction) {
  typename Step::State before = *step.state;
  if (before.done) return;
  double square = 0;
  if constexpr (HasBetween<Step>) {
    const double t_squared = squares.block_total();
    step.between(before, t_squared);
    if (grid_thread() == 0) square = t_squared;
  } else {
    for (std::int64_t k = grid_thread(); k < squares.count; k += grid_threads()) square += squares.data[k];
  }
  typename Step::Totals totals{};
  consume(product, [&](int j, Step::Value g) {
    auto elements = load_elements(step, j);
    step.column(before, j, g, elements, totals);
    store_elements(step, j, elements);
  });
  finish_sweep(step, square, totals, reduction);
}

template <class Pass>
__global__ void __launch_bounds__(default_threads)
    each_kernel(std::int64_t count, Pass pass, Reduction reduction) {
  typename Pass::Totals totals{};
  for (std::int64_t i = grid_thread(); i < count; i += grid_threads()) pass.element(i, totals);
  if constexpr (HasSums<Pass>) {
    if (reduce_over_grid(totals, reduction) && thread_index() == 0) pass.then(totals);
  }
}

template <class Work>
__global__ void __launch_bounds__(default_threads) stage_kernel(Work stage, Reduction reduction) {
  const typename Work::State before = *stage.state();
  if (before.done) return;
  typename Work::Totals totals{};
  for (std::int64_t i = grid_thread(); i < stage.count; i += grid_threads()) stage.element(before, i, totals);
  if constexpr (HasSums<Work>) {
    if (!reduce_over_grid(totals, reduction) || thread_index() != 0) return;
    typename Work::State state = *stage.state();
    stage.then(state, totals);
    *stage.state() = state;
    run_record(state);
  }
}

}  // namespace warpsolve::detail::cuda
