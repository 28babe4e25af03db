// How the GPU executor stores one row block and forms its products. Layouts know no method.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <variant>

#include "kernels/core/sweep.hpp"
#include "kernels/cuda/resident/chips.hpp"
#include "kernels/cuda/source.hpp"
#include "kernels/plan/device_facts.hpp"

namespace warpsolve::detail::cuda {

/// No kernel that leaves a sum for each block has more blocks.
inline constexpr int most_blocks = 8192;

/// A sweep up to its column pass.
template <class T>
struct Gradient {
  Source<T> source;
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
  virtual Source<T> adjoint(const RowOperation<T>& operation, double* squares, cudaStream_t stream) = 0;

  /// The matrix again, perhaps without its explicit zeros. Unlike the others, this waits.
  [[nodiscard]] virtual SharedCsr<T> entries(Allocator& memory) const = 0;

  /// If set, sweeps run in the resident kernel instead.
  [[nodiscard]] virtual Chip<T> chip() const { return {}; }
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
};

/// t = alpha (the source) + beta y, and w t into `weighted` unless that is null. Returns how many shares of
/// |t|^2 it writes.
template <class T>
int finish_rows(const Source<T>& source, const RowOperation<T>& operation, T* weighted, double* squares,
                cudaStream_t stream);

/// Writes the source to `to`, or adds it.
template <class T>
void write_out(const Source<T>& source, T* to, bool add, cudaStream_t stream);

}  // namespace warpsolve::detail::cuda
