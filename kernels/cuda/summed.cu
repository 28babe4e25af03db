#include "kernels/cuda/passes.cuh"
#include "kernels/cuda/summed.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class Real>
__global__ void __launch_bounds__(default_threads) put_kernel(Squares squares, SquareSlots<Real> slots) {
  const double share = squares.block_total();
  if (thread_index() == 0) slots.put(share);
}

template <class Real>
__global__ void total_kernel(SquareSlots<Real> slots, double* total) {
  *total = slots.total();
}

}  // namespace

template <class T>
void sum_over_ranks(T* g, std::int64_t cols, double* squares, int square_count, Ranks& ranks,
                    cudaStream_t stream) {
  const auto slots = SweepMessage<T>::slots(g, cols, ranks);
  launch(put_kernel<RealOf<T>>, {}, stream, Squares{squares, square_count}, slots);
  SweepMessage<T>::sum(g, SweepMessage<T>::length(cols, ranks), ranks, stream);
  launch(total_kernel<RealOf<T>>, {.threads = 1}, stream, slots, squares);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template void sum_over_ranks(T*, std::int64_t, double*, int, Ranks&, cudaStream_t);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
