// A persistent kernel: many sweeps in one launch, with the matrix and the method's vectors held on the chip.
// An iteration's time is that of its two exchanges between blocks. While the workers wait for those, the last
// warp of every block reports its block's sums, reads everyone's, and advances its own copy of the method's
// state. For a sweep with no `between`, that runs half an iteration behind, and so costs nothing.
#pragma once

#include "kernels/cuda/resident/bitmap_block.cuh"
#include "kernels/cuda/resident/grid_sums.cuh"
#include "kernels/cuda/resident/rows_block.cuh"

namespace warpsolve::detail::cuda {

/// The last warp's work. Tags number the iterations.
template <class Sweep, class Block>
class ScalarWarp {
  static constexpr std::size_t sum_count = 1 + std::tuple_size_v<typename Sweep::Totals>;

 public:
  /// Threads to a share of the sweep's sums: two, where there is no room for one each.
  static constexpr int sharers = sum_count > 4 ? 2 : 1;

  /// A sum for each thread. The next |t|^2 may arrive before the last is reported, so they take turns.
  struct Shares {
    double t_squared[2][resident_threads];
    double totals[sum_count - 1][resident_threads / sharers];
  };

  __device__ ScalarWarp(const Sweep& sweep, const Block& block, Sweep::State& state, Shares& shares,
                        ReportSpace* space)
      : sweep_(sweep), block_(block), state_(state), shares_(shares), space_(space) {}

  /// Not in a launch's first iteration.
  __device__ void during_rows(unsigned tag) const {
    report(tag - 1);
    if constexpr (HasBetween<Sweep>) settle(tag - 1);
  }

  __device__ void during_columns(unsigned tag, [[maybe_unused]] bool is_first) const {
    if constexpr (HasBetween<Sweep>) {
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
      typename Sweep::Totals totals;
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = all[k + 1];
      sweep_.then(state_, all[0], totals);
      if (block_index() == 0) run_record(state_);
    }
    __syncwarp();
  }

  __device__ void run_between(unsigned tag) const {
    ReportSpace* const space = space_ + ReportSpace::slots * grid_blocks();
    send<1>(space, tag);
    const double t_squared = gather<1>(space, tag)[0];
    if (lane_index() == 0 && !state_.done) sweep_.between(state_, t_squared);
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

  const Sweep& sweep_;
  const Block& block_;
  Sweep::State& state_;
  Shares& shares_;
  ReportSpace* space_;
};

template <class Scalars>
__device__ void clear_totals(typename Scalars::Shares& shares) {
  for (auto& totals : shares.totals) {
    if (thread_index() % Scalars::sharers == 0) totals[thread_index() / Scalars::sharers] = 0;
  }
}

template <class Block, class Sweep, class Matrix>
__global__ void __launch_bounds__(resident_threads, 1)
    resident_kernel(const __grid_constant__ Sweep sweep, const __grid_constant__ Matrix resident,
                    Reports reports, int count) {
  using State = Sweep::State;
  using Scalars = ScalarWarp<Sweep, Block>;
  __shared__ alignas(State) unsigned char state_bytes[sizeof(State)];
  __shared__ typename Scalars::Shares shares;
  static_assert(sizeof state_bytes + sizeof shares <= resident_static_bytes);
  if (sweep.state->done) return;
  auto& state = reinterpret_cast<State&>(state_bytes);
  if (thread_index() == 0) state = *sweep.state;

  const auto operation = sweep.operation();
  Block block(resident, operation);
  const Scalars scalars(sweep, block, state, shares, reports.space);
  const bool in_scalar_warp = thread_index() >= resident_workers;
  const int column = block.column();
  ElementsOf<Sweep> elements = column >= 0 ? load_elements(sweep, column) : ElementsOf<Sweep>{};
  clear_totals<Scalars>(shares);
  const unsigned first = first_tag + reports.rounds[block_index()];
  unsigned tag = first;

  bool done = false;
  for (; tag != first + count && !done; ++tag) {
    block.offer(elements[0], tag);
    __syncthreads();
    auto product = block.start_rows(tag);
    if (in_scalar_warp && tag != first) scalars.during_rows(tag);
    product = block.await_rows(product, tag);
    if constexpr (HasBetween<Sweep>) __syncthreads();
    shares.t_squared[tag % 2][thread_index()] = block.finish_row(
        operation, state, product, HasBetween<Sweep> && operation.t != nullptr && !state.done, tag);
    __syncthreads();

    product = block.start_columns(tag);
    if (in_scalar_warp) scalars.during_columns(tag, tag == first);
    product = block.await_columns(product, tag);
    __syncthreads();
    done = state.done;
    typename Sweep::Totals totals{};
    if (column >= 0 && !done) sweep.column(state, column, product, elements, totals);
    for (std::size_t k = 0; k < totals.size() && block.owns_columns(); ++k) {
      const double share = lanes_sum(totals[k], Scalars::sharers);
      if (thread_index() % Scalars::sharers == 0) shares.totals[k][thread_index() / Scalars::sharers] = share;
    }
  }

  __syncthreads();
  if (in_scalar_warp && !done) scalars.finish(tag - 1);
  if (thread_index() == 0) reports.rounds[block_index()] = tag - first_tag;
  if (thread_index() == resident_workers && block_index() == 0) *sweep.state = state;
  if (column >= 0 && block.owns_columns()) store_elements(sweep, column, elements);
  if (operation.t != nullptr) block.store_y(operation.t);
}

template <class Block, class Sweep, class Matrix>
void launch_resident(const Sweep& sweep, const Matrix& resident, Reports reports, int count,
                     cudaStream_t stream) {
  const auto kernel = resident_kernel<Block, Sweep, Matrix>;
  allow_all_shared_memory(kernel);
  launch(kernel, {resident.blocks(), resident_threads, resident.shared_bytes(), true}, stream, sweep,
         resident, reports, count);
}

}  // namespace warpsolve::detail::cuda
