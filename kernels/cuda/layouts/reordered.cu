// A matrix stored in a more local order than it was given in. Each element of a vector then makes one
// scattered trip in a sweep, where each entry of the matrix made two.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/composite.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// The vectors in the stored order.
template <class T>
struct Permuted {
  int rows;
  int cols;
  const int* row_order;
  const int* column_order;
  const int* row_places;  ///< The inverse, since a scattered store costs more than a scattered load.
  T* x;
  T* y;  ///< And then t.
  RealOf<T>* w;
};

template <class T>
__global__ void __launch_bounds__(default_threads) bring_kernel(RowOperation<T> given, Permuted<T> to) {
  await_previous_kernel();
  if (*given.done()) return;
  const int cols = given.x != nullptr ? to.cols : 0;
  const int rows = given.y != nullptr || given.w != nullptr ? to.rows : 0;
  for (std::int64_t k = grid_thread(); k < max(rows, cols); k += grid_threads()) {
    const int column = k < cols ? __ldcs(to.column_order + k) : 0;
    const int row = k < rows ? __ldcs(to.row_order + k) : 0;
    const T x = k < cols ? load_constant(given.x + column) : T{};
    const T y = k < rows ? given.y_at(row) : T{};
    if (k < rows && given.w != nullptr) to.w[k] = given.w[row];
    if (k < rows) to.y[k] = y;
    if (k < cols) to.x[k] = x;
  }
}

template <class T>
__global__ void __launch_bounds__(default_threads) return_kernel(RowOperation<T> given, Permuted<T> from) {
  await_previous_kernel();
  if (*given.done()) return;
  for (std::int64_t k = grid_thread(); k < from.rows; k += grid_threads())
    given.t[k] = load_constant(from.y + __ldcs(from.row_places + k));
}

template <class T>
class Reordered final : public Layout<T> {
 public:
  Reordered(std::shared_ptr<const Ordering> ordering, std::unique_ptr<Layout<T>> inner, Allocator& memory)
      : ordering_(std::move(ordering)),
        inner_(std::move(inner)),
        x_(memory.zeroed<T>(ordering_->columns.size())),
        y_(memory.zeroed<T>(ordering_->rows.size())),
        w_(memory.zeroed<RealOf<T>>(y_.size())),
        permuted_{static_cast<int>(y_.size()),
                  static_cast<int>(x_.size()),
                  ordering_->rows.data(),
                  ordering_->columns.data(),
                  ordering_->row_places.data(),
                  x_.data(),
                  y_.data(),
                  w_.data()} {}

  Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    const Gradient<T> inner = inner_->sweep(bring(operation, stream), squares, stream);
    return_t(operation, stream);
    return {return_g(inner.product, stream), inner.square_count};
  }
  void forward(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    inner_->forward(bring(operation, stream), squares, stream);
    return_t(operation, stream);
  }
  LazyProduct<T> adjoint(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    return return_g(inner_->adjoint(bring(operation, stream), squares, stream), stream);
  }
  [[nodiscard]] Entries<T> entries() const override {
    return joined<T>(permuted_.rows, permuted_.cols,
                     {{inner_->entries(), {permuted_.row_order, permuted_.column_order}}});
  }

 private:
  RowOperation<T> bring(RowOperation<T> operation, cudaStream_t stream) {
    launch(bring_kernel<T>, chained(striding(bring_kernel<T>, std::max(permuted_.rows, permuted_.cols))),
           stream, operation, permuted_);
    if (operation.x != nullptr) operation.x = permuted_.x;
    if (operation.y != nullptr) operation.y = permuted_.y;
    if (operation.w != nullptr) operation.w = permuted_.w;
    if (operation.t != nullptr) operation.t = permuted_.y;
    return operation;
  }
  void return_t(const RowOperation<T>& operation, cudaStream_t stream) {
    if (operation.t == nullptr) return;
    launch(return_kernel<T>, chained(striding(return_kernel<T>, permuted_.rows)), stream, operation,
           permuted_);
  }
  /// Its consumer puts it back in order. No adjoint reads x, so g can take its place.
  Partials<T> return_g(const LazyProduct<T>& product, cudaStream_t stream) {
    const auto* partials = std::get_if<Partials<T>>(&product);
    const bool is_ready = partials != nullptr && partials->count == 1 && !partials->clear;
    if (!is_ready) write_out(product, x_.data(), false, stream);
    return {.data = is_ready ? partials->data : x_.data(),
            .length = permuted_.cols,
            .places = ordering_->column_places.data()};
  }

  std::shared_ptr<const Ordering> ordering_;
  std::unique_ptr<Layout<T>> inner_;
  Buffer<T> x_;
  Buffer<T> y_;
  Buffer<RealOf<T>> w_;
  Permuted<T> permuted_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_reordered(const Blueprint<T>& blueprint,
                                          std::shared_ptr<const Ordering> ordering,
                                          const MakeInner<T>& make_inner) {
  const Renumbering places{ordering->row_places.data(), ordering->column_places.data()};
  SharedCsr<T> csr = as_csr(joined<T>(blueprint.csr->rows, blueprint.csr->cols, {{{blueprint.csr}, places}}),
                            blueprint.memory);
  const Inspection inspection = inspect(csr->pointers(), blueprint.memory).value();
  auto inner = make_inner(blueprint.for_part(std::move(csr), inspection));
  if (!inner) return nullptr;
  return std::make_unique<Reordered<T>>(std::move(ordering), std::move(inner), blueprint.memory);
}

#define WARPSOLVE_INSTANTIATE(T)                                                                           \
  template std::unique_ptr<Layout<T>> make_reordered(const Blueprint<T>&, std::shared_ptr<const Ordering>, \
                                                     const MakeInner<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
