// The CSR as it is, with g accumulated by atomics. It needs no memory beyond the matrix, and is the last
// resort.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/lazy_product.cuh"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
__global__ void __launch_bounds__(default_threads)
    scatter_kernel(CsrPointers<T> csr, int log_lanes, Pass<T> pass, T* g) {
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  const int lanes = 1 << log_lanes;
  double square = 0;
  for_each_with_lanes(csr.rows, log_lanes, [&](int row, int lane) {
    const int begin = row < csr.rows ? csr.offsets[row] + lane : 0;
    const int end = row < csr.rows ? csr.offsets[row + 1] : 0;
    // Read before the lanes meet, since one of them may then store t over it.
    const T y = row < csr.rows ? pass.operation.y_at(row) : T{};
    __syncwarp();
    T sum{};
    if (pass.operation.x != nullptr)
      sum = lanes_sum(strided_dot(csr, pass.operation.x, begin, end, lanes, sum), lanes);
    if (row >= csr.rows) return;
    const T t = combine(scalars, sum, y);
    const RealOf<T> weight = pass.operation.w_at(row);
    if (lane == 0) square += pass.operation.keep(row, t, weight);
    if (!pass.wants_g) return;
    for (int k = begin; k < end; k += lanes) {
      atomic_add(g + load_constant(csr.columns + k),
                 multiply_add(conjugate(load_constant(csr.values + k)), weight * t, T{}));
    }
  });
  store_block_square(pass.squares, square);
}

template <class T>
class Scatter final : public OnePass<T> {
 public:
  explicit Scatter(const Blueprint<T>& blueprint)
      : csr_(blueprint.csr),
        log_lanes_(row_shape(csr_->rows, csr_->nnz, blueprint.device).log_lanes),
        g_(blueprint.memory.template zeroed<T>(csr_->cols)) {
    csr_->own_arrays(blueprint.memory);
  }

  [[nodiscard]] Entries<T> entries() const override { return {csr_}; }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    const Launch shape = striding(scatter_kernel<T>, std::int64_t{csr_->rows} << log_lanes_);
    launch(scatter_kernel<T>, shape, stream, csr_->pointers(), log_lanes_, pass, g_.data());
    return {Partials<T>{.data = g_.data(), .length = csr_->cols, .clear = true},
            static_cast<int>(shape.blocks)};
  }

 private:
  SharedCsr<T> csr_;
  int log_lanes_;
  Buffer<T> g_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_scatter(const Blueprint<T>& blueprint) {
  return std::make_unique<Scatter<T>>(blueprint);
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_scatter(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
