#include <cublas_v2.h>

#include <memory>
#include <warpsolve/error.hpp>

#include "apps/bench/baselines.hpp"
#include "apps/bench/median.hpp"
#include "kernels/core/random.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/spmv.hpp"

namespace warpsolve::bench {
namespace {

using namespace detail;
using namespace detail::cuda;

double median_seconds(cudaStream_t stream, const std::function<void()>& queue) {
  return median_of(5, [&] { return time_on_device(stream, queue); });
}

double graph_seconds(cudaStream_t stream, const std::function<void(cudaStream_t)>& queue) {
  const Graph graph = capture_graph(queue);
  return median_seconds(stream, [&] { check(cudaGraphLaunch(graph.get(), stream), "launching a graph"); });
}

/// cuBLAS on vectors seen as reals, since the momentum is real.
template <class Real>
class Blas {
 public:
  Blas(int count, cudaStream_t stream) : count_(count) {
    cublasHandle_t handle = nullptr;
    require(cublasCreate(&handle));
    handle_.reset(handle);
    require(cublasSetStream(handle, stream));
  }
  void exchange(void* a, void* b) const {
    require(cublasSwapEx(handle_.get(), count_, a, type, 1, b, type, 1));
  }
  void scale(Real factor, void* a) const {
    require(cublasScalEx(handle_.get(), count_, &factor, type, a, type, 1, type));
  }
  void add(Real factor, const void* from, void* to) const {
    require(cublasAxpyEx(handle_.get(), count_, &factor, type, from, type, 1, to, type, 1, type));
  }

 private:
  static constexpr cudaDataType type = data_type<Real>;
  static void require(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw Error(ErrorKind::device, cublasGetStatusString(status));
  }

  int count_;
  Owned<cublasHandle_t, cublasDestroy_v2> handle_;
};

template <class T>
struct Choice {
  std::unique_ptr<Spmv<T>> product;
  const char* name = "";
};

/// Both CSR algorithms on `direct`, and the transpose flag on its adjoint.
template <class T>
Choice<T> fastest_product(const CsrPointers<T>& direct, const CsrPointers<T>& adjoint, const T* x, T* y,
                          Allocator& memory) {
  Choice<T> best;
  double best_seconds = 0;
  const auto consider = [&](const char* name, const CsrPointers<T>& csr, SpmvSettings settings) {
    auto product = std::make_unique<Spmv<T>>(csr, settings, memory);
    const double seconds = graph_seconds(memory.stream(), [&](cudaStream_t stream) {
      for (int k = 0; k < 4; ++k) (*product)(1, x, 0, y, stream);
    });
    if (best.product && seconds >= best_seconds) return;
    best = {std::move(product), name};
    best_seconds = seconds;
  };
  consider("ALG1", direct, {.algorithm = CUSPARSE_SPMV_CSR_ALG1, .preprocess = true});
  consider("ALG2", direct, {.algorithm = CUSPARSE_SPMV_CSR_ALG2, .preprocess = true});
  consider("transposed", adjoint, {.adjoint = true});
  return best;
}

template <class T>
__global__ void update_kernel(int count, RealOf<T> step, const T* adjoint_b, const T* normal_v, T* v, T* x) {
  const std::int64_t j = grid_thread();
  if (j >= count) return;
  const T next = v[j] + step * (adjoint_b[j] - normal_v[j]);
  v[j] = next + static_cast<RealOf<T>>(momentum) * (next - x[j]);
  x[j] = next;
}

__global__ void fill_kernel(float* data, std::int64_t count) {
  for (std::int64_t k = grid_thread(); k < count; k += grid_threads()) data[k] = uniform_at(k, 0, 0);
}

__global__ void read_kernel(const float4* data, std::int64_t count, float* sink) {
  float sum = 0;
  for (std::int64_t k = grid_thread(); k < count; k += grid_threads()) {
    const float4 four = data[k];
    sum += four.x + four.y + four.z + four.w;
  }
  if (sum < 0) *sink = sum;  // Never, but the compiler cannot drop the loads.
}

}  // namespace

template <class T>
LoopResult<T> run_literal(const Loop<T>& loop, Allocator& memory) {
  using Real = RealOf<T>;
  cudaStream_t stream = memory.stream();
  const auto r = memory.zeroed<T>(loop.a.rows);
  const auto v = memory.zeroed<T>(loop.a.cols);
  const auto x = memory.zeroed<T>(loop.a.cols);
  const Spmv<T> forward(loop.a, {}, memory);
  const Spmv<T> backward(loop.a, {.adjoint = true}, memory);
  const Blas<Real> blas(is_complex<T> ? 2 * loop.a.cols : loop.a.cols, stream);
  const double seconds = median_seconds(stream, [&] {
    memory.clear(v.data(), v.bytes());
    memory.clear(x.data(), x.bytes());
    for (int k = 0; k < loop.iterations; ++k) {
      memory.copy(r.data(), loop.b, r.bytes());
      forward(-1, v.data(), 1, r.data(), stream);
      backward(static_cast<Real>(loop.step), r.data(), 1, v.data(), stream);
      blas.exchange(v.data(), x.data());
      blas.scale(static_cast<Real>(-momentum), v.data());
      blas.add(static_cast<Real>(1 + momentum), x.data(), v.data());
    }
  });
  return {seconds / loop.iterations, memory.download(x.data(), x.size())};
}

template <class T>
LoopResult<T> run_tuned(const Loop<T>& loop, Allocator& memory) {
  const SharedCsr<T> adjoint = adjoint_of(loop.a, memory);
  const auto product = memory.copy_of(loop.b, loop.a.rows);
  const auto adjoint_b = memory.zeroed<T>(loop.a.cols);
  const auto normal_v = memory.zeroed<T>(loop.a.cols);
  const auto v = memory.zeroed<T>(loop.a.cols);
  const auto x = memory.zeroed<T>(loop.a.cols);
  const Choice<T> backward = fastest_product(adjoint->pointers(), loop.a, loop.b, adjoint_b.data(), memory);
  const Choice<T> forward =
      fastest_product(loop.a, adjoint->pointers(), adjoint_b.data(), product.data(), memory);
  const double seconds = graph_seconds(memory.stream(), [&](cudaStream_t stream) {
    check(cudaMemsetAsync(v.data(), 0, v.bytes(), stream), "clearing memory");
    check(cudaMemsetAsync(x.data(), 0, x.bytes(), stream), "clearing memory");
    for (int k = 0; k < loop.iterations; ++k) {
      (*forward.product)(1, v.data(), 0, product.data(), stream);
      (*backward.product)(1, product.data(), 0, normal_v.data(), stream);
      launch(update_kernel<T>, {ceil_div(loop.a.cols, default_threads)}, stream, loop.a.cols,
             static_cast<RealOf<T>>(loop.step), adjoint_b.data(), normal_v.data(), v.data(), x.data());
    }
  });
  return {seconds / loop.iterations, memory.download(x.data(), x.size()),
          std::string(forward.name) + ", " + backward.name};
}

double read_bandwidth(Allocator& memory) {
  const auto count = static_cast<std::int64_t>(std::min<std::size_t>(memory.available() / 8, 1U << 30U));
  const auto data = memory.uninitialised<float>(count);
  launch(fill_kernel, striding(fill_kernel, count), memory.stream(), data.data(), count);
  const Launch shape{64L * device_attribute(cudaDevAttrMultiProcessorCount)};
  return static_cast<double>(data.bytes()) / median_seconds(memory.stream(), [&] {
           launch(read_kernel, shape, memory.stream(), reinterpret_cast<const float4*>(data.data()),
                  count / 4, data.data());
         });
}

#define WARPSOLVE_INSTANTIATE(T)                                  \
  template LoopResult<T> run_literal(const Loop<T>&, Allocator&); \
  template LoopResult<T> run_tuned(const Loop<T>&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::bench
