// Products with several right-hand sides, each in a system. They work on interleaved vectors, in which
// element j of every system lies together, so that an entry of the matrix gathers for all systems at once.
#pragma once

#include <array>
#include <memory>

#include "kernels/cuda/layout.hpp"
#include "kernels/plan/sharing.hpp"

namespace warpsolve::detail::cuda {

template <class T>
struct RowOperations {
  std::array<RowOperation<T>, most_systems> operations;
  int count;

  [[nodiscard]] int width() const { return interleaved_width(count, sizeof(T)); }
};

/// What becomes of a product's sums. Each system that is not done gets its t.
template <class T>
struct Epilogue {
  RowOperations<T> systems;
  bool combines = false;      ///< Otherwise t is the product itself, whatever alpha and beta are.
  T* interleaved = nullptr;   ///< Takes w t.
  double* squares = nullptr;  ///< Takes the shares of |t|^2, with room for most_blocks in each system.
};

/// Between systems' vectors that lie one after another, so that each starts a cache line.
inline std::int64_t vector_pitch(int length) { return round_up<std::int64_t>(length, warp_size); }

/// Room for the systems' vectors either way: interleaved, or one after another.
template <class T>
Buffer<T> allocate_interleaved(int length, Allocator& memory) {
  return memory.zeroed<T>(most_systems * vector_pitch(length));
}

/// A matrix or its adjoint, ready to multiply interleaved vectors.
template <class T>
class InterleavedProduct {
 public:
  virtual ~InterleavedProduct() = default;
  /// From allocate_interleaved().
  [[nodiscard]] virtual T* operand() const = 0;
  /// Multiplies operand(), and returns how many shares of |t|^2 it writes for each system.
  virtual int times(const Epilogue<T>& epilogue, cudaStream_t stream) = 0;
};

template <class T>
struct InterleavedProducts {
  std::unique_ptr<InterleavedProduct<T>> forward;
  std::unique_ptr<InterleavedProduct<T>> adjoint;
};

template <class T>
std::unique_ptr<InterleavedProduct<T>> make_slices(SharedCsr<T> csr, const DeviceFacts& device,
                                                   Allocator& memory);
/// The matrix must have entries.
template <class T>
std::unique_ptr<InterleavedProduct<T>> make_spmm_product(SharedCsr<T> csr, Allocator& memory);
/// Null if cuBLAS cannot be loaded. The matrix must have entries.
template <class T>
InterleavedProducts<T> make_dense(const CsrPointers<T>& csr, Allocator& memory);

/// Interleaves the systems' x. Unused systems and those that are done get zeros.
template <class T>
void interleave(const RowOperations<T>& systems, int length, T* to, cudaStream_t stream);

/// Runs the epilogue on a library's interleaved product, and returns as InterleavedProduct::times does.
template <class T>
int finish_interleaved(const T* product, int rows, const Epilogue<T>& epilogue, cudaStream_t stream);

}  // namespace warpsolve::detail::cuda
