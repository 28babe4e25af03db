// The kernels that run a method's own code: its column pass, fused with the final sums of the adjoint
// product, and passes with no product. The last block to finish adds up the sums, in a fixed order, and runs
// `then`.
#pragma once

#include "kernels/core/iteration.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/lazy_product.cuh"

namespace warpsolve::detail::cuda {

/// To a multiprocessor, at least: enough loads in flight to fill the memory's bandwidth.
inline constexpr int pass_blocks = 4;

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

/// By the first thread, with its block's.
template <std::size_t Count>
__device__ void leave_sums(const Sums<Count>& sums, const Reduction& reduction) {
  static_assert(Count <= most_sums);
  for (std::size_t k = 0; k < Count; ++k) reduction.of_blocks[k * most_blocks + block_index()] = sums[k];
}

/// By the whole block.
template <std::size_t Count>
__device__ Sums<Count> total_of_blocks(const Reduction& reduction, int blocks) {
  Sums<Count> sums{};
#pragma unroll 3
  for (int first = 0; first < blocks; first += default_threads) {
    const int block = first + thread_index();
    for (std::size_t k = 0; k < Count; ++k)
      sums[k] += block < blocks ? __ldcg(reduction.of_blocks + k * most_blocks + block) : 0;
  }
  return block_sums(sums);
}

/// Returns true in every thread of the last block, with `sums` then those of the whole grid.
template <std::size_t Count>
__device__ bool reduce_over_grid(Sums<Count>& sums, const Reduction& reduction) {
  sums = block_sums(sums);
  if (grid_blocks() == 1) return true;
  bool last = false;
  if (thread_index() == 0) {
    leave_sums(sums, reduction);
    __threadfence();
    last = atomicInc(reduction.finished, grid_blocks() - 1) == gridDim.x - 1;
    if (last) __threadfence();
  }
  if (__syncthreads_or(last ? 1 : 0) == 0) return false;
  sums = total_of_blocks<Count>(reduction, grid_blocks());
  return true;
}

/// By the whole block.
template <class State>
__device__ void copy_state(State& to, const State& from) {
  static_assert(sizeof(State) % sizeof(unsigned) == 0);
  constexpr int words = sizeof(State) / sizeof(unsigned);
  for (int k = thread_index(); k < words; k += default_threads)
    reinterpret_cast<unsigned*>(&to)[k] = reinterpret_cast<const unsigned*>(&from)[k];
}

/// The block's copy. In registers, the scalar recurrences would set how many blocks can stream the vectors.
template <class State>
__device__ State& shared_copy(const State& stored) {
  __shared__ alignas(State) unsigned char bytes[sizeof(State)];
  auto& state = reinterpret_cast<State&>(bytes);
  copy_state(state, stored);
  __syncthreads();
  return state;
}

/// In the last block: runs `then` on its copy, and stores that.
template <class State, class Then>
__device__ void conclude(State& stored, State& state, Then then) {
  __syncthreads();
  if (thread_index() == 0) {
    then();
    run_record(state);
  }
  __syncthreads();
  copy_state(stored, state);
}

/// The totals, and then |t|^2.
template <class Sweep>
using SweepSums = Sums<std::tuple_size_v<typename Sweep::Totals> + 1>;

template <class Sweep>
__device__ void conclude_sweep(const Sweep& sweep, const SweepSums<Sweep>& sums, typename Sweep::State& state,
                               typename Sweep::State& stored) {
  typename Sweep::Totals totals;
  for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = sums[k];
  conclude(stored, state, [&] { sweep.then(state, sums.back(), totals); });
}

/// In a run of sweeps with no `between`, one's `then` can run beside the next one's products, which need
/// nothing from it. It writes a draft of the state, since those products are reading the state itself.
struct Overlap {
  void* draft = nullptr;
  bool follows = false;   ///< This sweep starts from the draft.
  bool precedes = false;  ///< It leaves its sums to conclusion_kernel.
};

template <class Sweep, class Product>
__global__ void __launch_bounds__(default_threads, pass_blocks)
    column_kernel(Sweep sweep, Product product, Squares squares, Reduction reduction, Overlap overlap) {
  using State = Sweep::State;
  await_previous_kernel();
  const bool follows = !HasBetween<Sweep> && overlap.follows;
  [[maybe_unused]] double square = 0;
  if constexpr (!HasBetween<Sweep> && HasSums<Sweep>) {
    for (std::int64_t k = grid_thread(); k < squares.count; k += grid_threads()) square += squares.data[k];
  }
  State& state = shared_copy(follows ? *static_cast<State*>(overlap.draft) : *sweep.state);
  if (follows && block_index() == 0 && (overlap.precedes || state.done)) copy_state(*sweep.state, state);
  if (state.done) {
    if (follows) discard(product);
    return;
  }
  if constexpr (HasBetween<Sweep>) {
    const double t_squared = squares.block_total();
    if (thread_index() == 0) sweep.between(state, t_squared);
    if (grid_thread() == 0) square = t_squared;
    __syncthreads();
  }
  typename Sweep::Totals totals{};
  const auto load = [&](int j) { return load_elements(sweep, j); };
  consume(product, load, [&](int j, Sweep::Value g, ElementsOf<Sweep> elements) {
    sweep.column(state, j, g, elements, totals);
    store_elements(sweep, j, elements);
  });

  if constexpr (HasSums<Sweep>) {
    SweepSums<Sweep> sums;
    for (std::size_t k = 0; k < totals.size(); ++k) sums[k] = totals[k];
    sums.back() = square;
    if (!HasBetween<Sweep> && overlap.precedes) {
      sums = block_sums(sums);
      if (thread_index() == 0) leave_sums(sums, reduction);
    } else if (reduce_over_grid(sums, reduction)) {
      conclude_sweep(sweep, sums, state, *sweep.state);
    }
  }
}

/// Returns how many blocks it takes.
template <class Sweep>
int launch_columns(const Sweep& sweep, const LazyProduct<typename Sweep::Value>& lazy, Squares squares,
                   Reduction reduction, Overlap overlap, cudaStream_t stream) {
  return std::visit(
      [&]<class Product>(const Product& product) {
        const auto kernel = column_kernel<Sweep, Product>;
        const Launch shape = chained(striding(kernel, threads_for(product)));
        launch(kernel, shape, stream, sweep, product, squares, reduction, overlap);
        return static_cast<int>(shape.blocks);
      },
      lazy);
}

/// One block, for a column kernel of `blocks`.
template <class Sweep>
__global__ void __launch_bounds__(default_threads)
    conclusion_kernel(Sweep sweep, Reduction reduction, int blocks, void* draft) {
  auto& next = *static_cast<Sweep::State*>(draft);
  const auto sums = total_of_blocks<std::tuple_size_v<SweepSums<Sweep>>>(reduction, blocks);
  typename Sweep::State& state = shared_copy(*sweep.state);
  if (state.done) {
    copy_state(next, state);
  } else {
    conclude_sweep(sweep, sums, state, next);
  }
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

/// A Phase up to its sums, which it leaves in memory.
template <class Work>
struct FirstHalf : Work {
  double* sums;

  __device__ void then(Work::State& /*state*/, const Work::Totals& totals) const {
    for (std::size_t k = 0; k < totals.size(); ++k) sums[k] = totals[k];
  }
};

/// The rest of it, for a count of 1.
template <class Work>
struct SecondHalf : Work {
  const double* sums;

  __device__ void element(const Work::State& /*state*/, std::int64_t /*i*/, Work::Totals& totals) const {
    for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = sums[k];
  }
};

template <class Work>
__global__ void __launch_bounds__(default_threads, pass_blocks)
    phase_kernel(Work phase, Reduction reduction) {
  await_previous_kernel();
  typename Work::State& state = shared_copy(*phase.state());
  if (phase.is_idle(state)) return;
  typename Work::Totals totals{};
  for (std::int64_t i = grid_thread(); i < phase.count; i += grid_threads())
    phase.element(state, !HasSums<Work> && phase.turns_back ? phase.count - 1 - i : i, totals);
  if constexpr (HasSums<Work>) {
    if (reduce_over_grid(totals, reduction))
      conclude(*phase.state(), state, [&] { phase.then(state, totals); });
  }
}

}  // namespace warpsolve::detail::cuda
