#include "kernels/cuda/many/shared_matrix.hpp"

#include <algorithm>

#include "kernels/cuda/trial.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
InterleavedProducts<T> make_products(SharedCsr<T> csr, SharedKind kind, const DeviceFacts& device,
                                     Allocator& memory) {
  if (csr->nnz == 0) kind = SharedKind::slices;
  if (kind == SharedKind::dense) {
    if (auto dense = make_dense(csr->pointers(), memory); dense.forward) return dense;
  }
  const auto make = [&](SharedCsr<T> matrix) {
    return kind == SharedKind::cusparse ? make_spmm_product(std::move(matrix), memory)
                                        : make_slices(std::move(matrix), device, memory);
  };
  auto adjoint = make(adjoint_of(csr->pointers(), memory));
  return {make(std::move(csr)), std::move(adjoint)};
}

}  // namespace

template <class T>
SharedMatrix<T>::SharedMatrix(SharedCsr<T> csr, SharedKind kind, const DeviceFacts& device, Allocator& memory)
    : rows_(csr->rows),
      cols_(csr->cols),
      products_(make_products(std::move(csr), kind, device, memory)),
      squares_(memory.zeroed<double>(most_systems * most_blocks)) {}

template <class T>
void SharedMatrix<T>::sweep(std::span<const RowOperation<T>> operations, std::span<Gradient<T>> gradients,
                            cudaStream_t stream) {
  RowOperations<T> systems{{}, static_cast<int>(operations.size())};
  std::copy(operations.begin(), operations.end(), systems.operations.begin());
  T* const x = products_.forward->operand();
  interleave(systems, cols_, x, stream);
  const int square_count =
      products_.forward->times({systems, true, products_.adjoint->operand(), squares_.data()}, stream);
  for (int k = 0; k < systems.count; ++k) {
    T* const g = x + k * vector_pitch(cols_);  // The interleaved x has served.
    systems.operations[k] = {operations[k].scalars, nullptr, nullptr, nullptr, g};
    gradients[k] = {Partials<T>{.data = g, .length = cols_}, square_count, squares_.data() + k * most_blocks};
  }
  products_.adjoint->times({systems}, stream);
}

template <class T>
void SharedMatrix<T>::multiply(Direction direction, std::span<const Multiply<T>> products,
                               cudaStream_t stream) {
  RowOperations<T> systems{{}, static_cast<int>(products.size())};
  for (int k = 0; k < systems.count; ++k) {
    systems.operations[k] =
        RowOperation<T>::plain(products[k].done, products[k].in, nullptr, products[k].out);
  }
  const bool adjoint = direction == Direction::adjoint;
  InterleavedProduct<T>& product = adjoint ? *products_.adjoint : *products_.forward;
  interleave(systems, adjoint ? rows_ : cols_, product.operand(), stream);
  product.times({systems}, stream);
}

template <class T>
int SharedMatrix<T>::race(Layout<T>& single, Allocator& memory) {
  cudaStream_t stream = memory.stream();
  const std::int64_t pitch = vector_pitch(std::max(rows_, cols_));
  const auto vectors = trial_vector<T>(most_systems * pitch, memory);
  const auto g = memory.uninitialised<T>(cols_);
  const auto scalars = memory.upload<SweepScalars<T>>({{1, 1, false}});
  std::array<RowOperation<T>, most_systems> operations{};
  const auto vector = [&](int k) { return vectors.data() + k * pitch; };
  for (int k = 0; k < most_systems; ++k)
    operations[k] = {scalars.data(), vector(k), vector(most_systems - 1 - k)};

  // Writing g out stands for the column pass, into which a single sweep fuses its final sums.
  const auto sweep_twice = [&] {
    for (const RowOperation<T>& operation : std::span(operations).first(2))
      write_out(single.sweep(operation, squares_.data(), stream).product, g.data(), false, stream);
  };
  const double single_seconds = trial_seconds(stream, sweep_twice) / 2;
  const auto shared_seconds = [&](int count) {
    return trial_seconds(stream, [&] {
      std::array<Gradient<T>, most_systems> gradients{};
      sweep(std::span(operations).first(count), gradients, stream);
      for (int k = 0; k < count; ++k) write_out(gradients[k].product, g.data(), false, stream);
    });
  };
  return fewest_winning_systems(single_seconds, shared_seconds, sizeof(T));
}

#define WARPSOLVE_INSTANTIATE(T) template class SharedMatrix<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
