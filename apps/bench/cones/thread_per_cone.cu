#include "apps/bench/cones/thread_per_cone.hpp"
#include "kernels/cuda/runtime.hpp"

namespace warpsolve::bench::cones {
namespace {

template <class T>
__global__ void barrier_kernel(std::int64_t count, std::int64_t common_size,
                               const std::int64_t* __restrict__ starts, const T* __restrict__ x,
                               T* __restrict__ values, T* __restrict__ gradient) {
  const std::int64_t cone = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (cone >= count) return;
  const std::int64_t head = common_size > 0 ? cone * common_size : starts[cone];
  const std::int64_t end = common_size > 0 ? head + common_size : starts[cone + 1];
  T determinant = x[head] * x[head];
  for (std::int64_t i = head + 1; i < end; ++i) determinant -= x[i] * x[i];
  values[cone] = -std::log(determinant);
  const T factor = 2 / determinant;
  gradient[head] = -factor * x[head];
  for (std::int64_t i = head + 1; i < end; ++i) gradient[i] = factor * x[i];
}

}  // namespace

template <class T>
void queue_thread_per_cone(const PlainBarrier<T>& barrier, cudaStream_t stream) {
  const auto& [count, common_size, starts, x, values, gradient] = barrier;
  constexpr int threads = 128;
  barrier_kernel<<<(count + threads - 1) / threads, threads, 0, stream>>>(count, common_size, starts, x,
                                                                          values, gradient);
  detail::cuda::check(cudaGetLastError(), "launching a kernel");
}

template void queue_thread_per_cone(const PlainBarrier<float>&, cudaStream_t);
template void queue_thread_per_cone(const PlainBarrier<double>&, cudaStream_t);

}  // namespace warpsolve::bench::cones
