// Runs many sweeps in one launch, with the matrix and the method's vectors held on the chip. An iteration's time
// is that of its two exchanges between blocks. While the workers wait for those, the last warp of every block
// reports its block's sums, reads everyone's, and advances its own copy of the method's state. For a step with
// no `between`, that runs half an iteration behind, and so costs nothing.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/resident/bitmap_block.cuh"
#include "kernels/cuda/resident/rows_block.cuh"

namespace warpsolve::detail::cuda {

/// A report holds |t|^2 and a step's sums.
inline constexpr std::size_t most_reported_sums = 4;
using ReportSpace = Letter<Sums<most_reported_sums>>;

struct Reports {
  ReportSpace* space;  ///< Twice mail_slots for each block.
  unsigned first_tag;  ///< Later than any that an earlier launch used.
};

/// The last warp's work. Tags number the iterations.
template <class Step, class Block>
class Bookkeeper {
  static constexpr std::size_t sum_count = 1 + std::tuple_size_v<typename Step::Totals>;
  static_assert(sum_count <= most_reported_sums);

 public:
  /// |t|^2 and then the step's sums, for each thread.
  using Shares = double[sum_count][resident_threads];

  __device__ Bookkeeper(const Step& step, const Block& block, typename Step::State& state, Shares& shares, ReportSpace* space)
      : step_(step), block_(block), state_(state), shares_(shares), space_(space) {}

  __device__ void report(unsigned tag) const { send<sum_count>(space_, tag); }

  __device__ void settle(unsigned tag) const {
    const Sums<sum_count> all = gather<sum_count>(space_, tag);
    if (lane_index() == 0) {
      typename Step::Totals totals;
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = all[k + 1];
      step_.then(state_, all[0], totals);
      if (block_index() == 0) run_record(step_, state_);
    }
    __syncwarp();
  }

  __device__ void run_between(unsigned tag) const {
    ReportSpace* const space = space_ + mail_slots * grid_blocks();
    send<1>(space, tag);
    const double t_squared = gather<1>(space, tag)[0];
    if (lane_index() == 0 && !state_.done) step_.between(state_, t_squared);
  }

 private:
  template <std::size_t Count>
  __device__ Letter<Sums<Count>>* slot(ReportSpace* space, unsigned tag) const {
    return reinterpret_cast<Letter<Sums<Count>>*>(space + tag % mail_slots * grid_blocks());
  }

  template <std::size_t Count>
  __device__ void send(ReportSpace* space, unsigned tag) const {
    if (block_.report_index() < 0) return;
    Sums<Count> sums{};
#pragma unroll
    for (int thread = 0; thread < resident_threads; thread += warp_size) {
      for (std::size_t k = 0; k < Count; ++k) sums[k] += shares_[k][thread + lane_index()];
    }
    sums = warp_sums(sums);
    if (lane_index() == 0) post(slot<Count>(space, tag) + block_.report_index(), sums, tag);
  }

  template <std::size_t Count>
  __device__ Sums<Count> gather(ReportSpace* space, unsigned tag) const {
    Sums<Count> sums{};
    receive_strided<Block::reports_per_lane>(slot<Count>(space, tag), lane_index(), block_.reporters(), warp_size, tag,
                                             [&](int /*index*/, const Sums<Count>& part) { add_to(sums, part); });
    return warp_sums(sums);
  }

  const Step& step_;
  const Block& block_;
  typename Step::State& state_;
  Shares& shares_;
  ReportSpace* space_;
};

template <class Block, class Step, class Matrix>
__global__ void __launch_bounds__(resident_threads, 1)
    resident_kernel(const __grid_constant__ Step step, const __grid_constant__ Matrix chip, Reports reports, int count) {
  using State = typename Step::State;
  using Keeper = Bookkeeper<Step, Block>;
  __shared__ alignas(State) unsigned char state_bytes[sizeof(State)];
  __shared__ typename Keeper::Shares shares;
  static_assert(sizeof state_bytes + sizeof shares <= resident_static_bytes);
  if (step.state->done) return;
  auto& state = reinterpret_cast<State&>(state_bytes);
  if (thread_index() == 0) state = *step.state;

  const Block block(chip, step.y);
  const Keeper keeper(step, block, state, shares, reports.space);
  const bool works = thread_index() < resident_workers;
  const int column = block.column();
  ElementsOf<Step> elements = column >= 0 ? load_elements(step, column) : ElementsOf<Step>{};
  unsigned tag = reports.first_tag;
  block.offer(elements[0], tag);
  __syncthreads();

  bool done = false;
  for (int iteration = 0; iteration < count; ++iteration, ++tag) {
    block.start_rows(tag);
    if (works) {
      block.await_rows(tag);
    } else if (iteration > 0) {
      keeper.report(tag - 1);
      if constexpr (HasBetween<Step>) keeper.settle(tag - 1);
    }
    __syncthreads();
    shares[0][thread_index()] = block.finish_rows(state, tag);
    __syncthreads();

    block.start_columns(tag);
    if (works) {
      block.await_columns(tag);
    } else if constexpr (HasBetween<Step>) {
      keeper.run_between(tag);
    } else if (iteration > 0) {
      keeper.settle(tag - 1);
    }
    __syncthreads();
    done = state.done;
    if (done) break;

    const auto g = block.gradient();
    typename Step::Totals totals{};
    if (column >= 0) step.column(state, g, elements, totals);
    block.offer(elements[0], tag + 1);
    for (std::size_t k = 0; k < totals.size(); ++k) shares[k + 1][thread_index()] = block.owns_columns() ? totals[k] : 0;
    __syncthreads();
  }

  if (!works && !done) {
    keeper.report(tag - 1);
    keeper.settle(tag - 1);
  }
  if (thread_index() == resident_workers && block_index() == 0) *step.state = state;
  if (column >= 0 && block.owns_columns()) store_elements(step, column, elements);
}

template <class Block, class Step, class Matrix>
void launch_resident(const Step& step, const Matrix& chip, Reports reports, int count, cudaStream_t stream) {
  const auto kernel = resident_kernel<Block, Step, Matrix>;
  allow_all_shared_memory(kernel);
  launch(kernel, {chip.blocks(), resident_threads, chip.shared_bytes(), true}, stream, step, chip, reports, count);
}

}  // namespace warpsolve::detail::cuda
