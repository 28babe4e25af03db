#include "kernels/cuda/spmv.hpp"

#include <fmt/format.h>

#include <warpsolve/error.hpp>

namespace warpsolve::detail::cuda {

void check(cusparseStatus_t status, const char* activity) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  throw Error(status == CUSPARSE_STATUS_ALLOC_FAILED ? ErrorKind::memory : ErrorKind::device,
              fmt::format("cuSPARSE failed while {}: {}", activity, cusparse().error_string(status)));
}

template <class T>
CusparseMatrix<T>::CusparseMatrix(const CsrPointers<T>& csr, Allocator& memory) {
  cusparseHandle_t handle = nullptr;
  check(cusparse().create(&handle), "starting");
  handle_.reset(handle);
  check(cusparse().set_stream(handle, memory.stream()), "choosing the stream");
  cusparseConstSpMatDescr_t matrix = nullptr;
  check(cusparse().create_csr(&matrix, csr.rows, csr.cols, csr.nnz, csr.offsets, csr.columns, csr.values,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, data_type<T>),
        "describing the matrix");
  matrix_.reset(matrix);
}

template <class T>
Spmv<T>::Spmv(const CsrPointers<T>& csr, const SpmvSettings& settings, Allocator& memory)
    : algorithm_(settings.algorithm),
      operation_(!settings.adjoint ? CUSPARSE_OPERATION_NON_TRANSPOSE
                 : is_complex<T>   ? CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE
                                   : CUSPARSE_OPERATION_TRANSPOSE),
      a_(csr, memory) {
  // Stand-ins until the first product names its vectors.
  const auto x = memory.zeroed<T>(settings.adjoint ? csr.rows : csr.cols);
  const auto y = memory.zeroed<T>(settings.adjoint ? csr.cols : csr.rows);
  const auto describe = [](const Buffer<T>& buffer) {
    cusparseDnVecDescr_t vector = nullptr;
    check(cusparse().create_vector(&vector, buffer.size(), buffer.data(), data_type<T>),
          "describing a vector");
    return Vector(vector);
  };
  x_ = describe(x);
  y_ = describe(y);

  const T one = make_scalar<T>(1, 0);
  const T zero{};
  std::size_t bytes = 0;
  check(cusparse().spmv_buffer_size(a_.handle(), operation_, &one, a_.matrix(), x_.get(), &zero, y_.get(),
                                    data_type<T>, algorithm_, &bytes),
        "sizing its workspace");
  workspace_ = memory.zeroed<char>(static_cast<std::int64_t>(bytes));
  if (settings.preprocess) {
    check(cusparse().spmv_preprocess(a_.handle(), operation_, &one, a_.matrix(), x_.get(), &zero, y_.get(),
                                     data_type<T>, algorithm_, workspace_.data()),
          "preprocessing the matrix");
  }
  memory.wait();
}

template <class T>
void Spmv<T>::operator()(RealOf<T> alpha, const T* x, RealOf<T> beta, T* y, cudaStream_t stream) const {
  const T scale = make_scalar<T>(alpha, 0);
  const T keep = make_scalar<T>(beta, 0);
  check(cusparse().set_stream(a_.handle(), stream), "choosing the stream");
  check(cusparse().set_vector(x_.get(), const_cast<T*>(x)), "describing a vector");
  check(cusparse().set_vector(y_.get(), y), "describing a vector");
  check(cusparse().spmv(a_.handle(), operation_, &scale, a_.matrix(), x_.get(), &keep, y_.get(), data_type<T>,
                        algorithm_, workspace_.data()),
        "multiplying");
}

#define WARPSOLVE_INSTANTIATE(T)    \
  template class CusparseMatrix<T>; \
  template class Spmv<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
