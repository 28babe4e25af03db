// cuSPARSE's product with several interleaved vectors.
#pragma once

#include "kernels/cuda/spmv.hpp"

namespace warpsolve::detail::cuda {

/// Bound to its operands, which are row-major and `width` wide. The matrix must have entries.
template <class T>
class Spmm {
 public:
  Spmm(const CsrPointers<T>& csr, const T* x, T* y, int width, cusparseSpMMAlg_t algorithm,
       Allocator& memory);

  /// y = A x
  void operator()(cudaStream_t stream) const;

 private:
  using Block = Owned<cusparseDnMatDescr_t, destroy_block>;

  /// cuSPARSE's three calls take the same arguments but the last.
  cusparseStatus_t call(auto function, auto last) const;

  cusparseSpMMAlg_t algorithm_;
  CusparseMatrix<T> a_;
  Block x_;
  Block y_;
  Buffer<char> workspace_;
};

}  // namespace warpsolve::detail::cuda
