// How a GPU stores one row block and forms its products. Layouts know no method.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <variant>

#include "kernels/core/sweep.hpp"
#include "kernels/cuda/context.hpp"
#include "kernels/cuda/entries.hpp"
#include "kernels/cuda/inspect.hpp"
#include "kernels/cuda/lazy_product.hpp"
#include "kernels/cuda/resident/storage.hpp"
#include "kernels/plan/device_facts.hpp"

namespace warpsolve::detail::cuda {

/// The shares of |t|^2 that a layout may write: those of a kernel, and of two of half as many blocks.
inline constexpr int most_squares = 2 * most_blocks;

/// A sweep up to its column pass.
template <class T>
struct Gradient {
  LazyProduct<T> product;
  int square_count;                 ///< How many shares of |t|^2 were written.
  const double* squares = nullptr;  ///< Where. A Layout leaves this to its caller.
};

/// Each call only queues work, so that it can be captured in a graph.
template <class T>
class Layout {
 public:
  virtual ~Layout() = default;

  virtual Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) = 0;
  /// Writes t alone. `squares` is scratch.
  virtual void forward(const RowOperation<T>& operation, double* squares, cudaStream_t stream) = 0;
  /// A^H y. The operation's x, w and t are null and its beta is 1.
  virtual LazyProduct<T> adjoint(const RowOperation<T>& operation, double* squares, cudaStream_t stream) = 0;

  [[nodiscard]] virtual Entries<T> entries() const = 0;

  /// If set, sweeps run in the persistent kernel instead.
  [[nodiscard]] virtual ResidentMatrix<T> resident() const { return {}; }
};

/// What a layout is built from. A builder returns null if the exact structure does not suit it.
template <class T>
struct Blueprint {
  SharedCsr<T> csr;
  const Inspection& inspection;
  const DeviceFacts& device;
  Allocator& memory;
  bool deterministic;
  bool forced;  ///< Accept whatever the layout can hold, however slow.
  bool needs_adjoint;

  /// For a composite layout's inner one.
  [[nodiscard]] Blueprint for_part(SharedCsr<T> part, const Inspection& of_part) const {
    return {std::move(part), of_part, device, memory, deterministic, false, needs_adjoint};
  }
};

/// t = alpha (the product) + beta y, and w t into `weighted` unless that is null. Returns how many shares of
/// |t|^2 it writes.
template <class T>
int finish_rows(const LazyProduct<T>& product, const RowOperation<T>& operation, T* weighted, double* squares,
                cudaStream_t stream);

/// Writes the product to `to`, or adds it.
template <class T>
void write_out(const LazyProduct<T>& product, T* to, bool add, cudaStream_t stream);

}  // namespace warpsolve::detail::cuda
