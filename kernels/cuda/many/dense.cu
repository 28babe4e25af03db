// Several systems by cuBLAS, on the matrix with its zeros filled in.
#include <cublas_v2.h>

#include <string>
#include <warpsolve/error.hpp>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/many/interleaved.hpp"
#include "kernels/cuda/spmv.hpp"

namespace warpsolve::detail::cuda {
namespace {

struct Cublas {
  using Gemm = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                              const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);

  OptionalLibrary library{"cublas", CUBLAS_VER_MAJOR};
  decltype(cublasCreate_v2)* create = library.find<decltype(cublasCreate_v2)>("cublasCreate_v2");
  decltype(cublasDestroy_v2)* destroy = library.find<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
  decltype(cublasSetStream_v2)* set_stream = library.find<decltype(cublasSetStream_v2)>("cublasSetStream_v2");
  Gemm* gemm = library.find<Gemm>("cublasGemmEx");
};

const Cublas& cublas() {
  static const Cublas functions;
  return functions;
}

void require(cublasStatus_t status, const char* activity) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::memory : ErrorKind::device,
              std::string("cuBLAS failed while ") + activity + ", with status " + std::to_string(status));
}

void destroy_handle(cublasHandle_t handle) { cublas().destroy(handle); }

/// Row-major, which cuBLAS sees as the transpose; and it sees interleaved vectors as rows.
template <class T>
struct DenseMatrix {
  int rows;
  int cols;
  int pitch;
  Buffer<T> cells;
  Owned<cublasHandle_t, destroy_handle> handle{};
};

template <class T>
class DenseProduct final : public InterleavedProduct<T> {
 public:
  DenseProduct(std::shared_ptr<DenseMatrix<T>> matrix, bool adjoint, Allocator& memory)
      : matrix_(std::move(matrix)),
        operation_(!adjoint        ? CUBLAS_OP_N
                   : is_complex<T> ? CUBLAS_OP_C
                                   : CUBLAS_OP_T),
        rows_(adjoint ? matrix_->cols : matrix_->rows),
        cols_(adjoint ? matrix_->rows : matrix_->cols),
        operand_(allocate_interleaved<T>(cols_, memory)),
        product_(allocate_interleaved<T>(rows_, memory)) {}

  [[nodiscard]] T* operand() const override { return operand_.data(); }

  int times(const Epilogue<T>& epilogue, cudaStream_t stream) override {
    // Pedantic, so that no setting in the environment can bring in TF32.
    constexpr auto precision = sizeof(RealOf<T>) == 4 ? CUBLAS_COMPUTE_32F_PEDANTIC : CUBLAS_COMPUTE_64F;
    const T one = make_scalar<T>(1, 0);
    const T zero{};
    const int width = epilogue.systems.width();
    require(cublas().set_stream(matrix_->handle.get(), stream), "choosing the stream");
    require(cublas().gemm(matrix_->handle.get(), CUBLAS_OP_N, operation_, width, rows_, cols_, &one,
                          operand(), data_type<T>, width, matrix_->cells.data(), data_type<T>, matrix_->pitch,
                          &zero, product_.data(), data_type<T>, width, precision, CUBLAS_GEMM_DEFAULT),
            "multiplying");
    return finish_interleaved(product_.data(), rows_, epilogue, stream);
  }

 private:
  std::shared_ptr<DenseMatrix<T>> matrix_;
  cublasOperation_t operation_;
  int rows_;
  int cols_;
  Buffer<T> operand_;
  Buffer<T> product_;
};

}  // namespace

template <class T>
InterleavedProducts<T> make_dense(const CsrPointers<T>& csr, Allocator& memory) {
  if (!cublas().library.fault().empty()) return {};
  const int pitch = round_up(csr.cols, 16 / sizeof(T));  // cuBLAS's fastest kernels load 16 bytes at a time.
  const auto matrix = std::make_shared<DenseMatrix<T>>(
      DenseMatrix<T>{csr.rows, csr.cols, pitch, memory.zeroed<T>(std::int64_t{csr.rows} * pitch)});
  for_each(csr.nnz, memory.stream(), [csr, pitch, cells = matrix->cells.data()] __device__(std::int64_t k) {
    const std::int64_t row = lower_bound(csr.offsets, 0, csr.rows, k + 1) - 1;
    cells[row * pitch + csr.columns[k]] = csr.values[k];
  });
  memory.wait();
  cublasHandle_t handle = nullptr;
  // On a full card its status is often NOT_INITIALIZED, and the device is sound.
  if (cublas().create(&handle) != CUBLAS_STATUS_SUCCESS) {
    cudaGetLastError();
    throw Error(ErrorKind::memory, "cuBLAS could not start, as happens when device memory is short");
  }
  matrix->handle.reset(handle);
  return {std::make_unique<DenseProduct<T>>(matrix, false, memory),
          std::make_unique<DenseProduct<T>>(matrix, true, memory)};
}

#define WARPSOLVE_INSTANTIATE(T) \
  template InterleavedProducts<T> make_dense(const CsrPointers<T>&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
