#include <cmath>
#include <memory>

#include "apps/bench/baseline_parts.hpp"
#include "apps/bench/baselines.hpp"
#include "apps/bench/other_formats.hpp"
#include "kernels/core/random.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/spmm.hpp"

namespace warpsolve::bench {
namespace {

using namespace detail;
using namespace detail::cuda;
using cuda::Allocator;

template <class T>
struct BlockChoice {
  std::unique_ptr<Spmm<T>> product;
  std::string name;
};

template <class T>
BlockChoice<T> fastest_block_product(const CsrPointers<T>& csr, const T* x, T* y, int sides,
                                     Allocator& memory) {
  BlockChoice<T> best;
  double best_seconds = 0;
  int number = 0;
  for (const auto algorithm : {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3}) {
    auto product = std::make_unique<Spmm<T>>(csr, x, y, sides, algorithm, memory);
    const double seconds = graph_seconds(memory.stream(), [&](cudaStream_t stream) { (*product)(stream); });
    ++number;
    if (best.product && seconds >= best_seconds) continue;
    best = {std::move(product), "ALG" + std::to_string(number)};
    best_seconds = seconds;
  }
  return best;
}

template <class T>
struct NamedProduct {
  LibraryProduct<T> apply;
  std::string name;
};

template <class T>
struct FastestFormats {
  NamedProduct<T> csr;
  NamedProduct<T> any;
};

/// It leaves the product in y.
template <class T>
FastestFormats<T> fastest_formats(const CsrPointers<T>& direct, const CsrPointers<T>& adjoint, const T* x,
                                  T* y, Allocator& memory) {
  Choice<T> choice = fastest_product(direct, adjoint, x, y, memory);
  const std::shared_ptr<Spmv<T>> spmv = std::move(choice.product);
  const NamedProduct<T> csr{
      [spmv](const T* in, T* out, cudaStream_t stream) { (*spmv)(1, in, 0, out, stream); }, choice.name};
  NamedProduct<T> best = csr;
  const auto consider = [&](const char* name, LibraryProduct<T> product) {
    if (!product) return;
    const double seconds =
        product_seconds(memory.stream(), [&](cudaStream_t stream) { product(x, y, stream); });
    if (seconds >= choice.seconds) return;
    best = {std::move(product), name};
    choice.seconds = seconds;
  };
  consider("SELL", sliced_ell_product(direct, x, y, memory));
  for (const bool by_rows : {false, true}) consider("GEMV", dense_product(direct, by_rows, memory));
  best.apply(x, y, memory.stream());
  return {csr, best};
}

/// Of a row-major array.
template <class T>
void transpose(const T* from, std::int64_t rows, std::int64_t cols, T* to, cudaStream_t stream) {
  for_each(rows * cols, stream, [=] __device__(std::int64_t k) { to[k] = from[k % rows * cols + k / rows]; });
}

/// Of x - y, where a null y stands for zero.
template <class T>
__global__ void squared_distance_kernel(const T* x, const T* y, std::int64_t count, double* total) {
  double sum = 0;
  for (std::int64_t k = grid_thread(); k < count; k += grid_threads())
    sum += squared_magnitude(y != nullptr ? x[k] - y[k] : x[k]);
  sum = lanes_sum(sum);
  if (lane_index() == 0) atomicAdd(total, sum);
}

template <class T>
double distance(const T* x, const T* y, std::int64_t count, Allocator& memory) {
  const auto total = memory.zeroed<double>(1);
  launch(squared_distance_kernel<T>, striding(squared_distance_kernel<T>, count), memory.stream(), x, y,
         count, total.data());
  return std::sqrt(memory.download(total.data(), 1)[0]);
}

/// Writes alpha and its negative.
template <class Real>
__global__ void step_kernel(const Real* r_squared, const Real* curvature, Real* steps) {
  steps[0] = *r_squared / *curvature;
  steps[1] = -steps[0];
}

template <class T>
__global__ void direction_kernel(int count, const RealOf<T>* now, const RealOf<T>* before, const T* r, T* p) {
  if (const std::int64_t j = grid_thread(); j < count) p[j] = r[j] + *now / *before * p[j];
}

template <class T>
__global__ void update_kernel(std::int64_t count, RealOf<T> step, const T* adjoint_b, const T* normal_v, T* v,
                              T* x) {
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
  auto x = memory.zeroed<T>(loop.a.cols);
  const Spmv<T> forward(loop.a, {}, memory);
  const Spmv<T> backward(loop.a, {.adjoint = true}, memory);
  const auto ahead = static_cast<Real>(1 + momentum);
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
      blas.add(&ahead, x.data(), v.data());
    }
  });
  return {seconds / loop.iterations, std::move(x)};
}

template <class T>
TunedLoops<T> run_tuned(const Loop<T>& loop, Allocator& memory) {
  const SharedCsr<T> adjoint = adjoint_of(loop.a, memory);
  const auto product = memory.copy_of(loop.b, loop.a.rows);
  const auto adjoint_b = memory.zeroed<T>(loop.a.cols);
  const auto normal_v = memory.zeroed<T>(loop.a.cols);
  const auto v = memory.zeroed<T>(loop.a.cols);
  const auto run = [&](const NamedProduct<T>& forward, const NamedProduct<T>& backward) -> LoopResult<T> {
    auto x = memory.zeroed<T>(loop.a.cols);
    const double seconds = graph_seconds(memory.stream(), [&](cudaStream_t stream) {
      check(cudaMemsetAsync(v.data(), 0, v.bytes(), stream), "clearing memory");
      check(cudaMemsetAsync(x.data(), 0, x.bytes(), stream), "clearing memory");
      for (int k = 0; k < loop.iterations; ++k) {
        forward.apply(v.data(), product.data(), stream);
        backward.apply(product.data(), normal_v.data(), stream);
        launch(update_kernel<T>, {ceil_div(loop.a.cols, default_threads)}, stream, loop.a.cols,
               static_cast<RealOf<T>>(loop.step), adjoint_b.data(), normal_v.data(), v.data(), x.data());
      }
    });
    return {seconds / loop.iterations, std::move(x), forward.name + ", " + backward.name};
  };
  const auto backward = fastest_formats(adjoint->pointers(), loop.a, loop.b, adjoint_b.data(), memory);
  const auto forward = fastest_formats(loop.a, adjoint->pointers(), adjoint_b.data(), product.data(), memory);
  LoopResult<T> csr = run(forward.csr, backward.csr);
  const double csr_seconds = csr.seconds_per_iteration;
  if (forward.any.name != forward.csr.name || backward.any.name != backward.csr.name) {
    LoopResult<T> any = run(forward.any, backward.any);
    if (any.seconds_per_iteration < csr_seconds) return {csr_seconds, std::move(any)};
  }
  return {csr_seconds, std::move(csr)};
}

template <class T>
LoopResult<T> run_blocked(const Loop<T>& loop, int sides, Allocator& memory) {
  const SharedCsr<T> adjoint = adjoint_of(loop.a, memory);
  const std::int64_t count = std::int64_t{loop.a.cols} * sides;
  const auto product = memory.uninitialised<T>(std::int64_t{loop.a.rows} * sides);
  const auto normal_v = memory.zeroed<T>(count);
  transpose(loop.b, sides, loop.a.rows, product.data(), memory.stream());
  const auto backward =
      fastest_block_product(adjoint->pointers(), product.data(), normal_v.data(), sides, memory);
  const auto adjoint_b = memory.copy_of(normal_v.data(), count);
  auto v = memory.copy_of(normal_v.data(), count);
  const auto x = memory.zeroed<T>(count);
  const auto forward = fastest_block_product(loop.a, v.data(), product.data(), sides, memory);
  const auto clear = [&](cudaStream_t stream) {
    check(cudaMemsetAsync(v.data(), 0, v.bytes(), stream), "clearing memory");
    check(cudaMemsetAsync(x.data(), 0, x.bytes(), stream), "clearing memory");
  };
  const double clearing_seconds = graph_seconds(memory.stream(), clear);
  const double seconds = graph_seconds(memory.stream(), [&](cudaStream_t stream) {
    clear(stream);
    for (int k = 0; k < loop.iterations; ++k) {
      (*forward.product)(stream);
      (*backward.product)(stream);
      launch(update_kernel<T>, {ceil_div(count, default_threads)}, stream, count,
             static_cast<RealOf<T>>(loop.step), adjoint_b.data(), normal_v.data(), v.data(), x.data());
    }
  });
  transpose(x.data(), loop.a.cols, sides, v.data(), memory.stream());
  memory.wait();
  return {(seconds - clearing_seconds) / loop.iterations, std::move(v), forward.name + ", " + backward.name};
}

template <class T>
LoopResult<T> run_cg(const Loop<T>& loop, Allocator& memory) {
  using Real = RealOf<T>;
  const int n = loop.a.rows;
  auto x = memory.zeroed<T>(n);
  const auto r = memory.zeroed<T>(n);
  const auto p = memory.zeroed<T>(n);
  const auto q = memory.zeroed<T>(n);
  const auto r_squared = memory.zeroed<Real>(2);  // This iteration's and the last one's, by turns.
  const auto curvature = memory.zeroed<Real>(1);
  const auto steps = memory.zeroed<Real>(2);
  const auto workspace = memory.zeroed<char>(32 << 20);
  const Choice<T> a = fastest_product(loop.a, loop.a, loop.b, q.data(), memory);
  const Blas<Real> blas(is_complex<T> ? 2 * n : n, memory.stream());
  const double seconds = graph_seconds(memory.stream(), [&](cudaStream_t stream) {
    blas.prepare_for_graph(stream, workspace);
    check(cudaMemsetAsync(x.data(), 0, x.bytes(), stream), "clearing memory");
    for (T* const to : {r.data(), p.data()})
      check(cudaMemcpyAsync(to, loop.b, r.bytes(), cudaMemcpyDefault, stream), "copying memory");
    blas.dot(r.data(), r.data(), r_squared.data());
    for (int k = 0; k < loop.iterations; ++k) {
      const Real* const before = r_squared.data() + k % 2;
      Real* const now = r_squared.data() + (k + 1) % 2;
      (*a.product)(1, p.data(), 0, q.data(), stream);
      blas.dot(p.data(), q.data(), curvature.data());
      launch(step_kernel<Real>, {1, 1}, stream, before, curvature.data(), steps.data());
      blas.add(steps.data(), p.data(), x.data());
      blas.add(steps.data() + 1, q.data(), r.data());
      blas.dot(r.data(), r.data(), now);
      launch(direction_kernel<T>, {ceil_div(n, default_threads)}, stream, n, now, before, r.data(), p.data());
    }
    blas.prepare_for_graph(memory.stream(), workspace);  // The handle must not keep the capture's stream.
  });
  return {seconds / loop.iterations, std::move(x), a.name};
}

template <class T>
double gradient_norm(const Loop<T>& loop, const T* x, Allocator& memory) {
  const auto r = memory.copy_of(loop.b, loop.a.rows);
  const auto g = memory.zeroed<T>(loop.a.cols);
  const Spmv<T> forward(loop.a, {}, memory);
  const Spmv<T> backward(loop.a, {.adjoint = true}, memory);
  forward(-1, x, 1, r.data(), memory.stream());
  backward(1, r.data(), 0, g.data(), memory.stream());
  return distance<T>(g.data(), nullptr, g.size(), memory);
}

template <class T>
double relative_distance(const T* x, const T* reference, std::int64_t count, Allocator& memory) {
  return distance(x, reference, count, memory) / distance<T>(reference, nullptr, count, memory);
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

#define WARPSOLVE_INSTANTIATE(T)                                                   \
  template LoopResult<T> run_literal(const Loop<T>&, Allocator&);                  \
  template LoopResult<T> run_blocked(const Loop<T>&, int, Allocator&);             \
  template LoopResult<T> run_cg(const Loop<T>&, Allocator&);                       \
  template double gradient_norm(const Loop<T>&, const T*, Allocator&);             \
  template double relative_distance(const T*, const T*, std::int64_t, Allocator&); \
  template TunedLoops<T> run_tuned(const Loop<T>&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::bench
