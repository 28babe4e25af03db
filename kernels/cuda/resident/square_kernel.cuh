// A persistent kernel: many iterations of a method for square matrices in one launch, with the matrix on the
// chip. The thread that sums row i also has element i of every vector, so blocks meet only for a product and
// for a phase's sums. It takes the iterations whose method is `elementwise`: each of its phases touches only
// element i, and writes nothing but the State in `then`.
#pragma once

#include "kernels/core/iteration.hpp"
#include "kernels/cuda/resident/grid_sums.cuh"
#include "kernels/cuda/resident/rows_block.cuh"

namespace warpsolve::detail::cuda {

template <class Work>
inline constexpr bool is_apply = false;
template <class T>
inline constexpr bool is_apply<Apply<T>> = true;

template <class Work>
inline constexpr bool has_sums = HasSums<Work>;

template <class Work>
concept IsConditional = requires(const Work& work) { work.holds; };
template <class Work>
concept IsElementwise = requires(const Work& work) { work.method.elementwise; };

/// A block may post its next vector only once all have read the last, and a phase with sums waits for that.
template <class... Work>
constexpr bool sums_follow_each_product() {
  constexpr std::array applies{is_apply<Work>...};
  constexpr std::array sums{has_sums<Work>...};
  bool unread = false;
  for (std::size_t k = 0; k < applies.size(); ++k) {
    if (applies[k] && unread) return false;
    unread = applies[k] || (unread && !sums[k]);
  }
  return !unread;
}

template <class... Work>
inline constexpr bool fits_square_kernel =
    ((is_apply<Work> || IsConditional<Work> || IsElementwise<Work>) && ...) &&
    sums_follow_each_product<Work...>();

/// Whether the iteration's only products are forward ones of this matrix, with no conditional work.
template <class... Work>
bool applies_only(const std::tuple<Work...>& iteration, const Operator& matrix) {
  const auto suits = [&]<class One>([[maybe_unused]] const One& work) {
    if constexpr (is_apply<One>) {
      return work.op == &matrix && work.direction == Direction::forward;
    } else if constexpr (IsConditional<One>) {
      return !work.holds;
    } else {
      return true;
    }
  };
  return std::apply([&](const Work&... works) { return (suits(works) && ...); }, iteration);
}

template <class T, class State>
struct SquareBlock {
  ResidentRows<T> a;
  State& state;
  ReportSpace* space;
  unsigned tag;

  __device__ void perform(const Apply<T>& apply) const {
    const Multiply<T>& product = apply.product;
    if (state.done) return;
    if (a.row() >= 0) post(a.exchange(tag) + a.row(), product.in[a.row()], tag);
    const T sum = a.await_product(tag);
    if (a.row() >= 0) product.out[a.row()] = sum;
  }

  template <class Method, class Name>
  __device__ void perform(const Phase<Method, Name>& phase) {
    if (phase.is_idle(state)) return;
    typename Name::Totals totals{};
    if (a.row() >= 0) phase.element(state, a.row(), totals);
    if constexpr (HasSums<Name>) {
      constexpr std::size_t count = std::tuple_size_v<typename Name::Totals>;
      totals = block_sums(totals);
      if (warp_index() == 0) {
        if (lane_index() == 0) post(report_slot<count>(space, tag) + block_index(), totals, tag);
        totals = gather_reports<count, RowsBlock<T>::reports_per_lane>(space, grid_blocks(), tag);
        if (lane_index() == 0) phase.then(state, totals);
        if (lane_index() == 0 && block_index() == 0) run_record(state);
      }
      ++tag;
      __syncthreads();
    }
  }
};

template <class T, class State, class... Work>
__global__ void __launch_bounds__(resident_threads, 1)
    square_kernel(const __grid_constant__ ResidentCsr<T> resident, State* stored, Reports reports, int count,
                  Work... works) {
  __shared__ alignas(State) unsigned char state_bytes[sizeof(State)];
  if (stored->done) return;
  auto& state = reinterpret_cast<State&>(state_bytes);
  if (thread_index() == 0) state = *stored;
  SquareBlock<T, State> block{RowsBlock<T>::rows_of_a(resident), state, reports.space,
                              first_tag + reports.rounds[block_index()]};
  __syncthreads();
  for (int k = 0; k < count && !state.done; ++k) (block.perform(works), ...);
  if (thread_index() != 0) return;
  reports.rounds[block_index()] = block.tag - first_tag;
  if (block_index() == 0) *stored = state;
}

template <class Work>
auto unless_conditional([[maybe_unused]] const Work& work) {
  if constexpr (IsConditional<Work>) {
    return std::tuple();
  } else {
    return std::tuple(work);
  }
}

template <class T, class... Work>
void launch_works(const std::tuple<Work...>& iteration, const ResidentCsr<T>& resident, Reports reports,
                  int count, cudaStream_t stream) {
  auto* const state = std::get<sizeof...(Work) - 1>(iteration).state();
  const auto kernel = square_kernel<T, std::remove_pointer_t<std::decay_t<decltype(state)>>, Work...>;
  allow_all_shared_memory(kernel);
  const Launch shape{resident.blocks(), resident_threads, resident.shared_bytes(), true};
  std::apply(
      [&](const Work&... works) { launch(kernel, shape, stream, resident, state, reports, count, works...); },
      iteration);
}

template <class T, class... Work>
void launch_square(const std::tuple<Work...>& iteration, const ResidentCsr<T>& resident, Reports reports,
                   int count, cudaStream_t stream) {
  launch_works(std::apply([](const Work&... works) { return std::tuple_cat(unless_conditional(works)...); },
                          iteration),
               resident, reports, count, stream);
}

}  // namespace warpsolve::detail::cuda
