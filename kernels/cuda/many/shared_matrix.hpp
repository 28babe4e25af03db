// A second copy of the matrix, in a form whose every read serves several right-hand sides.
#pragma once

#include <span>

#include "kernels/cuda/many/interleaved.hpp"

namespace warpsolve::detail::cuda {

template <class T>
class SharedMatrix {
 public:
  SharedMatrix(SharedCsr<T> csr, SharedKind kind, const DeviceFacts& device, Allocator& memory);

  /// The gradients last until the next call of either.
  void sweep(std::span<const RowOperation<T>> operations, std::span<Gradient<T>> gradients,
             cudaStream_t stream);
  void multiply(Direction direction, std::span<const Multiply<T>> products, cudaStream_t stream);

  /// Times both, and returns from how many systems on this is the faster.
  int race(Layout<T>& single, Allocator& memory);

 private:
  int rows_;
  int cols_;
  InterleavedProducts<T> products_;
  Buffer<double> squares_;
};

}  // namespace warpsolve::detail::cuda
