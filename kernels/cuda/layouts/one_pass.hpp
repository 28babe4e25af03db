// Layouts that keep one copy of the matrix and read it once in a sweep.
#pragma once

#include <memory>

#include "kernels/cuda/layout.hpp"

namespace warpsolve::detail::cuda {

/// One kernel serves all three uses, by which of its operands are null.
template <class T>
struct Pass {
  RowOperation<T> operation;  ///< With a null x, A x is skipped.
  bool wants_g;
  double* squares;
};

template <class T>
class OnePass : public Layout<T> {
 public:
  Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    return run({operation, true, squares}, stream);
  }
  void forward(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    run({operation, false, squares}, stream);
  }
  LazyProduct<T> adjoint(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    return run({operation, true, squares}, stream).product;
  }

 protected:
  virtual Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) = 0;
};

template <class T>
std::unique_ptr<Layout<T>> make_bitmap(const Blueprint<T>& blueprint, bool resident);
template <class T>
std::unique_ptr<Layout<T>> make_diagonals(const Blueprint<T>& blueprint);
template <class T>
std::unique_ptr<Layout<T>> make_panels(const Blueprint<T>& blueprint);
template <class T>
std::unique_ptr<Layout<T>> make_patches(const Blueprint<T>& blueprint);
template <class T>
std::unique_ptr<Layout<T>> make_bundles_scatter(const Blueprint<T>& blueprint);
template <class T>
std::unique_ptr<Layout<T>> make_scatter(const Blueprint<T>& blueprint);

}  // namespace warpsolve::detail::cuda
