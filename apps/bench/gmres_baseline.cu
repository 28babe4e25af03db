#include "apps/bench/baseline_parts.hpp"
#include "apps/bench/baselines.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::bench {
namespace {

using namespace detail;
using namespace detail::cuda;
using cuda::Allocator;

/// One cycle's small problem, on the device.
struct Rotated {
  using Vector = std::array<double, gmres_restart + 1>;
  std::array<Vector, gmres_restart> columns;
  Vector correction, cosines, sines, rhs;
  double squared, factor;
  double one = 1, minus_one = -1, zero = 0;
};

__global__ void begin_kernel(Rotated* s) {
  s->rhs[0] = sqrt(s->squared);
  s->factor = 1 / s->rhs[0];
}

__global__ void negate_kernel(Rotated* s, int j, int k) { s->factor = -s->columns[j][k]; }

__global__ void rotate_kernel(Rotated* s, int j) {
  Rotated::Vector& h = s->columns[j];
  double upper = h[0] + s->correction[0];
  for (int k = 0; k < j; ++k) {
    const double lower = h[k + 1] + s->correction[k + 1];
    h[k] = s->cosines[k] * upper + s->sines[k] * lower;
    upper = s->cosines[k] * lower - s->sines[k] * upper;
  }
  const double below = sqrt(s->squared);
  h[j] = hypot(upper, below);
  s->cosines[j] = upper / h[j];
  s->sines[j] = below / h[j];
  s->rhs[j + 1] = -s->sines[j] * s->rhs[j];
  s->rhs[j] *= s->cosines[j];
  s->factor = 1 / below;
}

/// By one warp, and in place.
__global__ void substitute_kernel(Rotated* s) {
  const int k = static_cast<int>(threadIdx.x);
  double y = k < gmres_restart ? s->rhs[k] : 0;
  for (int j = gmres_restart - 1; j >= 0; --j) {
    const double found = __shfl_sync(~0U, y, j) / s->columns[j][j];
    if (k <= j) y = k == j ? found : y - found * s->columns[j][k];
  }
  if (k < gmres_restart) s->rhs[k] = y;
}

}  // namespace

LoopResult<double> run_gmres(const Loop<double>& loop, GramSchmidt kind, Allocator& memory) {
  const int n = loop.a.rows;
  const int pitch = static_cast<int>(ceil_div(n, 32) * 32);
  auto x = memory.zeroed<double>(n);
  const auto basis = memory.zeroed<double>(std::int64_t{pitch} * (gmres_restart + 1));
  const auto v = [&](int k) { return basis.data() + std::int64_t{k} * pitch; };
  const auto small = memory.upload(std::vector<Rotated>(1));
  Rotated* const s = small.data();
  const auto workspace = memory.zeroed<char>(32 << 20);
  const Choice<double> a = fastest_product(loop.a, loop.a, loop.b, v(1), memory, /*has_adjoint=*/false);
  const Blas<double> blas(n, memory.stream());

  const auto combine = [&](int count, const double* sign, const double* coefficients, double* to) {
    require_blas(cublasDgemv(blas.handle(), CUBLAS_OP_N, n, count, sign, v(0), pitch, coefficients, 1,
                             &s->one, to, 1));
  };
  const auto project_out = [&](int j, double* h) {
    require_blas(
        cublasDgemv(blas.handle(), CUBLAS_OP_T, n, j + 1, &s->one, v(0), pitch, v(j + 1), 1, &s->zero, h, 1));
    combine(j + 1, &s->minus_one, h, v(j + 1));
  };
  const auto orthogonalise = [&](int j, cudaStream_t stream) {
    double* const h = s->columns[j].data();
    if (kind != GramSchmidt::modified) project_out(j, h);
    if (kind == GramSchmidt::twice) project_out(j, s->correction.data());
    for (int k = 0; kind == GramSchmidt::modified && k <= j; ++k) {
      blas.dot(v(k), v(j + 1), h + k);
      launch(negate_kernel, {1, 1}, stream, s, j, k);
      blas.add(&s->factor, v(k), v(j + 1));
    }
  };
  const double seconds = graph_seconds(memory.stream(), [&](cudaStream_t stream) {
    blas.prepare_for_graph(stream, workspace);
    check(cudaMemsetAsync(x.data(), 0, x.bytes(), stream), "clearing memory");
    for (int done = 0; done < loop.iterations; done += gmres_restart) {
      check(cudaMemcpyAsync(v(0), loop.b, x.bytes(), cudaMemcpyDefault, stream), "copying memory");
      if (done > 0) (*a.product)(-1, x.data(), 1, v(0), stream);
      blas.dot(v(0), v(0), &s->squared);
      launch(begin_kernel, {1, 1}, stream, s);
      for (int j = 0; j < gmres_restart; ++j) {
        require_blas(cublasDscal(blas.handle(), n, &s->factor, v(j), 1));
        (*a.product)(1, v(j), 0, v(j + 1), stream);
        orthogonalise(j, stream);
        blas.dot(v(j + 1), v(j + 1), &s->squared);
        launch(rotate_kernel, {1, 1}, stream, s, j);
      }
      launch(substitute_kernel, {1, warp_size}, stream, s);
      combine(gmres_restart, &s->one, s->rhs.data(), x.data());
    }
    blas.prepare_for_graph(memory.stream(), workspace);  // The handle must not keep the capture's stream.
  });
  return {seconds / loop.iterations, std::move(x), a.name};
}

}  // namespace warpsolve::bench
