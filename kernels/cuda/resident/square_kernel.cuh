// Runs many iterations of a method for square matrices in one launch, with the matrix on the chip. The thread
// that sums row i also has element i of every vector, so blocks meet only for a product and for a stage's
// sums. Every product is followed by such a stage, which keeps any block from overwriting mail that is still
// unread.
#pragma once

#include "kernels/core/lanes.hpp"
#include "kernels/cuda/resident/reports.cuh"
#include "kernels/cuda/resident/rows_block.cuh"

namespace warpsolve::detail::cuda {

template <class T, class State>
struct SquareBlock {
  ResidentRows<T> a;
  State& state;
  ReportSpace* space;
  unsigned tag;

  __device__ void perform(const Multiply<T>& product) const {
    if (state.done) return;
    if (a.row() >= 0) post(a.mail(tag) + a.row(), product.in[a.row()], tag);
    const T sum = a.await_product(tag);
    if (a.row() >= 0) product.out[a.row()] = sum;
  }

  template <class Method, class Name>
  __device__ void perform(const Stage<Method, Name>& stage) {
    if (state.done) return;
    typename Name::Totals totals{};
    if (a.row() >= 0) stage.element(state, a.row(), totals);
    if constexpr (HasSums<Name>) {
      constexpr std::size_t count = std::tuple_size_v<typename Name::Totals>;
      totals = block_sums(totals);
      if (warp_index() == 0) {
        if (lane_index() == 0) post(report_slot<count>(space, tag) + block_index(), totals, tag);
        totals = gather_reports<count, RowsBlock<T>::reports_per_lane>(space, grid_blocks(), tag);
        if (lane_index() == 0) stage.then(state, totals);
        if (lane_index() == 0 && block_index() == 0) run_record(state);
      }
      ++tag;
      __syncthreads();
    }
  }
};

template <class T, class State, class... Work>
__global__ void __launch_bounds__(resident_threads, 1)
    square_kernel(const __grid_constant__ RowsChip<T> chip, State* stored, Reports reports, int count,
                  Work... works) {
  __shared__ alignas(State) unsigned char state_bytes[sizeof(State)];
  if (stored->done) return;
  auto& state = reinterpret_cast<State&>(state_bytes);
  if (thread_index() == 0) state = *stored;
  SquareBlock<T, State> block{RowsBlock<T>::rows_of_a(chip), state, reports.space,
                              first_tag + reports.rounds[block_index()]};
  __syncthreads();
  for (int k = 0; k < count && !state.done; ++k) (block.perform(works), ...);
  if (thread_index() != 0) return;
  reports.rounds[block_index()] = block.tag - first_tag;
  if (block_index() == 0) *stored = state;
}

template <class T, class... Work>
void launch_square(const std::tuple<Work...>& iteration, const RowsChip<T>& chip, Reports reports, int count,
                   cudaStream_t stream) {
  auto* const state = state_of(iteration);
  const auto kernel = square_kernel<T, std::remove_pointer_t<decltype(state_of(iteration))>, Work...>;
  allow_all_shared_memory(kernel);
  const Launch shape{chip.blocks(), resident_threads, chip.shared_bytes(), true};
  std::apply(
      [&](const Work&... works) { launch(kernel, shape, stream, chip, state, reports, count, works...); },
      iteration);
}

}  // namespace warpsolve::detail::cuda
