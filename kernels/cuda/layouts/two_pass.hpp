// Layouts that keep the matrix and its adjoint, and form the two products apart, each as an SpMV.
// A Hermitian matrix is kept once.
#pragma once

#include <memory>
#include <optional>
#include <warpsolve/operator.hpp>

#include "kernels/cuda/layout.hpp"
#include "kernels/plan/plan.hpp"

namespace warpsolve::detail::cuda {

/// One stored matrix, ready to multiply.
template <class T>
class Product {
 public:
  virtual ~Product() = default;
  /// Queues all but the final sums. It may skip its work once `done` is set.
  virtual LazyProduct<T> times(const T* x, const bool* done, cudaStream_t stream) = 0;
  /// As finish_rows() does for the product with the operation's x.
  virtual int form_rows(const RowOperation<T>& operation, T* weighted, double* squares, cudaStream_t stream) {
    return finish_rows(times(operation.x, operation.done(), stream), operation, weighted, squares, stream);
  }
  [[nodiscard]] virtual Entries<T> entries() const = 0;
};

/// Scratch that a layout's two products share, since each one's LazyProduct is consumed before the other
/// runs.
template <class T>
class SharedScratch {
 public:
  void reserve(std::int64_t count, Allocator& memory) {
    if (buffer_->data() == nullptr || buffer_->size() < count) *buffer_ = memory.zeroed<T>(count);
  }
  [[nodiscard]] T* data() const { return buffer_->data(); }

 private:
  std::shared_ptr<Buffer<T>> buffer_ = std::make_shared<Buffer<T>>();
};

template <class T>
struct ProductBlueprint {
  SharedCsr<T> csr;
  const Inspection& inspection;
  const DeviceFacts& device;
  Allocator& memory;
  SharedScratch<T> scratch;
  bool forced;
  bool serves_adjoint;  ///< Otherwise only form_rows() is called.
};

enum class CusparseAlgorithm : std::uint8_t { first, second_and_deterministic };

/// Null if the rows need too much padding.
template <class T>
std::unique_ptr<Product<T>> make_bundle_product(const ProductBlueprint<T>& blueprint);
template <class T>
std::unique_ptr<Product<T>> make_row_product(ProductBlueprint<T> blueprint);
template <class T>
std::unique_ptr<Product<T>> make_strip_product(ProductBlueprint<T> blueprint);
/// Null if the columns are too thinly spread.
template <class T>
std::unique_ptr<Product<T>> make_slab_product(const ProductBlueprint<T>& blueprint);
template <class T>
std::unique_ptr<Product<T>> make_cusparse_product(ProductBlueprint<T> blueprint, CusparseAlgorithm algorithm);

struct Winners {
  Candidate forward{};
  Candidate adjoint{};
};

template <class T>
struct TwoPassLayout {
  std::unique_ptr<Layout<T>> layout;
  Winners winners;
};

/// Given the `earlier` winners for this candidate, it holds no trial.
template <class T>
TwoPassLayout<T> make_two_pass(const Blueprint<T>& blueprint, const Candidate& candidate,
                               const PlanRequest& request, const std::optional<Winners>& earlier);

/// The user's own products. They are called each time, so they must not be captured in a graph.
template <class T>
std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks& callbacks, Allocator& memory);

}  // namespace warpsolve::detail::cuda
