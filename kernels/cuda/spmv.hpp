// cuSPARSE's matrix-vector product, with its handles owned and its errors as ours.
#pragma once

#include "kernels/core/arithmetic.hpp"
#include "kernels/cuda/cusparse_library.hpp"
#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::detail::cuda {

void check(cusparseStatus_t status, const char* activity);

template <class T>
inline constexpr cudaDataType data_type =
    is_complex<T> ? (sizeof(T) == 8 ? CUDA_C_32F : CUDA_C_64F) : (sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F);

/// A matrix's descriptor, and a handle on the allocator's stream.
template <class T>
class CusparseMatrix {
 public:
  CusparseMatrix(const CsrPointers<T>& csr, Allocator& memory);

  [[nodiscard]] cusparseHandle_t handle() const { return handle_.get(); }
  [[nodiscard]] cusparseConstSpMatDescr_t matrix() const { return matrix_.get(); }

 private:
  Owned<cusparseHandle_t, destroy_cusparse> handle_;
  Owned<cusparseConstSpMatDescr_t, destroy_csr> matrix_;
};

struct SpmvSettings {
  cusparseSpMVAlg_t algorithm = CUSPARSE_SPMV_ALG_DEFAULT;
  bool preprocess = false;
  bool adjoint = false;  ///< By the transpose flag, which is slow.
};

/// Preprocessing writes to the descriptor, so each product has its own. The matrix must have entries.
template <class T>
class Spmv {
 public:
  Spmv(const CsrPointers<T>& csr, const SpmvSettings& settings, Allocator& memory);

  /// y = alpha op(A) x + beta y
  void operator()(RealOf<T> alpha, const T* x, RealOf<T> beta, T* y, cudaStream_t stream) const;

 private:
  using Vector = Owned<cusparseDnVecDescr_t, destroy_vector>;

  cusparseSpMVAlg_t algorithm_;
  cusparseOperation_t operation_;
  CusparseMatrix<T> a_;
  Vector x_;
  Vector y_;
  Buffer<char> workspace_;
};

}  // namespace warpsolve::detail::cuda
