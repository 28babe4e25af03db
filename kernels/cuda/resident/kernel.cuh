// Runs many sweeps in one launch, with the matrix and the method's vectors held on the chip. An iteration's
// time is that of its two exchanges between blocks. While the workers wait for those, the last warp of every
// block reports its block's sums, reads everyone's, and advances its own copy of the method's state. For a
// step with no `between`, that runs half an iteration behind, and so costs nothing.
#pragma once

#include "kernels/cuda/resident/bitmap_block.cuh"
#include "kernels/cuda/resident/reports.cuh"
#include "kernels/cuda/resident/rows_block.cuh"

namespace warpsolve::detail::cuda {

/// The last warp's work. Tags number the iterations.
template <class Step, class Block>
class Bookkeeper {
  static constexpr std::size_t sum_count = 1 + std::tuple_size_v<typename Step::Totals>;

 public:
  /// Threads to a share of the step's sums: two, where there is no room for one each.
  static constexpr int sharers = sum_count > 4 ? 2 : 1;

  /// A sum for each thread. The next |t|^2 may arrive before the last is reported, so they take turns.
  struct Shares {
    double t_squared[2][resident_threads];
    double totals[sum_count - 1][resident_threads / sharers];
  };

  __device__ Bookkeeper(const Step& step, const Block& block, Step::State& state, Shares& shares,
                        ReportSpace* space)
      : step_(step), block_(block), state_(state), shares_(shares), space_(space) {}

  /// Not in a launch's first iteration.
  __device__ void during_rows(unsigned tag) const {
    report(tag - 1);
    if constexpr (HasBetween<Step>) settle(tag - 1);
  }

  __device__ void during_columns(unsigned tag, [[maybe_unused]] bool is_first) const {
    if constexpr (HasBetween<Step>) {
      run_between(tag);
    } else if (!is_first) {
      settle(tag - 1);
    }
  }

  __device__ void finish(unsigned last_tag) const {
    report(last_tag);
    settle(last_tag);
  }

 private:
  __device__ void report(unsigned tag) const { send<sum_count>(space_, tag); }

  __device__ void settle(unsigned tag) const {
    const Sums<sum_count> all = gather<sum_count>(space_, tag);
    if (lane_index() == 0) {
      typename Step::Totals totals;
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = all[k + 1];
      step_.then(state_, all[0], totals);
      if (block_index() == 0) run_record(state_);
    }
    __syncwarp();
  }

  __device__ void run_between(unsigned tag) const {
    ReportSpace* const space = space_ + ReportSpace::slots * grid_blocks();
    send<1>(space, tag);
    const double t_squared = gather<1>(space, tag)[0];
    if (lane_index() == 0 && !state_.done) step_.between(state_, t_squared);
  }

  template <std::size_t Count>
  __device__ void send(ReportSpace* space, unsigned tag) const {
    if (block_.report_index() < 0) return;
    Sums<Count> sums{};
#pragma unroll
    for (int thread = 0; thread < resident_threads; thread += warp_size) {
      sums[0] += shares_.t_squared[tag % 2][thread + lane_index()];
      for (std::size_t k = 1; k < Count && thread < resident_threads / sharers; ++k)
        sums[k] += shares_.totals[k - 1][thread + lane_index()];
    }
    sums = warp_sums(sums);
    if (lane_index() == 0) post(report_slot<Count>(space, tag) + block_.report_index(), sums, tag);
  }

  template <std::size_t Count>
  __device__ Sums<Count> gather(ReportSpace* space, unsigned tag) const {
    return gather_reports<Count, Block::reports_per_lane>(space, block_.reporters(), tag);
  }

  const Step& step_;
  const Block& block_;
  Step::State& state_;
  Shares& shares_;
  ReportSpace* space_;
};

template <class Keeper>
__device__ void clear_totals(typename Keeper::Shares& shares) {
  for (auto& totals : shares.totals) {
    if (thread_index() % Keeper::sharers == 0) totals[thread_index() / Keeper::sharers] = 0;
  }
}

template <class Block, class Step, class Matrix>
__global__ void __launch_bounds__(resident_threads, 1)
    resident_kernel(const __grid_constant__ Step step, const __grid_constant__ Matrix chip, Reports reports,
                    int count) {
  using State = Step::State;
  using Keeper = Bookkeeper<Step, Block>;
  __shared__ alignas(State) unsigned char state_bytes[sizeof(State)];
  __shared__ typename Keeper::Shares shares;
  static_assert(sizeof state_bytes + sizeof shares <= resident_static_bytes);
  if (step.state->done) return;
  auto& state = reinterpret_cast<State&>(state_bytes);
  if (thread_index() == 0) state = *step.state;

  const auto operation = step.operation();
  Block block(chip, operation);
  const Keeper keeper(step, block, state, shares, reports.space);
  const bool keeps = thread_index() >= resident_workers;
  const int column = block.column();
  ElementsOf<Step> elements = column >= 0 ? load_elements(step, column) : ElementsOf<Step>{};
  clear_totals<Keeper>(shares);
  const unsigned first = first_tag + reports.rounds[block_index()];
  unsigned tag = first;

  bool done = false;
  for (; tag != first + count && !done; ++tag) {
    block.offer(elements[0], tag);
    __syncthreads();
    auto product = block.start_rows(tag);
    if (keeps && tag != first) keeper.during_rows(tag);
    product = block.await_rows(product, tag);
    if constexpr (HasBetween<Step>) __syncthreads();
    shares.t_squared[tag % 2][thread_index()] = block.finish_row(
        operation, state, product, HasBetween<Step> && operation.t != nullptr && !state.done, tag);
    __syncthreads();

    product = block.start_columns(tag);
    if (keeps) keeper.during_columns(tag, tag == first);
    product = block.await_columns(product, tag);
    __syncthreads();
    done = state.done;
    typename Step::Totals totals{};
    if (column >= 0 && !done) step.column(state, column, product, elements, totals);
    for (std::size_t k = 0; k < totals.size() && block.owns_columns(); ++k) {
      const double share = lanes_sum(totals[k], Keeper::sharers);
      if (thread_index() % Keeper::sharers == 0) shares.totals[k][thread_index() / Keeper::sharers] = share;
    }
  }

  __syncthreads();
  if (keeps && !done) keeper.finish(tag - 1);
  if (thread_index() == 0) reports.rounds[block_index()] = tag - first_tag;
  if (thread_index() == resident_workers && block_index() == 0) *step.state = state;
  if (column >= 0 && block.owns_columns()) store_elements(step, column, elements);
  if (operation.t != nullptr) block.store_y(operation.t);
}

template <class Block, class Step, class Matrix>
void launch_resident(const Step& step, const Matrix& chip, Reports reports, int count, cudaStream_t stream) {
  const auto kernel = resident_kernel<Block, Step, Matrix>;
  allow_all_shared_memory(kernel);
  launch(kernel, {chip.blocks(), resident_threads, chip.shared_bytes(), true}, stream, step, chip, reports,
         count);
}

}  // namespace warpsolve::detail::cuda
