#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layout.hpp"
#include "kernels/cuda/lazy_product.cuh"

namespace warpsolve::detail::cuda {
namespace {

template <class T, class Product>
__global__ void __launch_bounds__(default_threads)
    finish_rows_kernel(Product product, RowOperation<T> operation, T* weighted, double* squares) {
  await_previous_kernel();
  const SweepScalars<T> scalars = operation.read_scalars();
  if (scalars.done) return;
  double square = 0;
  const auto load = [&](int row) { return operation.y_at(row); };
  consume(product, load, [&](int row, T sum, T y) {
    const T value = combine(scalars, sum, y);
    const RealOf<T> weight = operation.w_at(row);
    square += operation.keep(row, value, weight);
    if (weighted != nullptr) weighted[row] = weight * value;
  });
  store_block_square(squares, square);
}

template <class T, class Product>
__global__ void __launch_bounds__(default_threads) write_out_kernel(Product product, T* to, bool add) {
  await_previous_kernel();
  const auto load = [&](int i) { return add ? to[i] : T{}; };
  consume(product, load, [&](int i, T sum, T before) { to[i] = add ? before + sum : sum; });
}

}  // namespace

template <class T>
int finish_rows(const LazyProduct<T>& product, const RowOperation<T>& operation, T* weighted, double* squares,
                cudaStream_t stream) {
  return std::visit(
      [&]<class Product>(const Product& product) {
        const auto kernel = finish_rows_kernel<T, Product>;
        const Launch shape = striding(kernel, threads_for(product));
        launch(kernel, chained(shape), stream, product, operation, weighted, squares);
        return static_cast<int>(shape.blocks);
      },
      product);
}

template <class T>
void write_out(const LazyProduct<T>& product, T* to, bool add, cudaStream_t stream) {
  std::visit(
      [&]<class Product>(const Product& product) {
        const auto kernel = write_out_kernel<T, Product>;
        launch(kernel, chained(striding(kernel, threads_for(product))), stream, product, to, add);
      },
      product);
}

#define WARPSOLVE_INSTANTIATE(T)                                                                      \
  template int finish_rows(const LazyProduct<T>&, const RowOperation<T>&, T*, double*, cudaStream_t); \
  template void write_out(const LazyProduct<T>&, T*, bool, cudaStream_t);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
