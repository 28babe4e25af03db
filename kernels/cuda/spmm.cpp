#include "kernels/cuda/spmm.hpp"

namespace warpsolve::detail::cuda {

template <class T>
cusparseStatus_t Spmm<T>::call(auto function, auto last) const {
  const T one = make_scalar<T>(1, 0);
  const T zero{};
  return function(a_.handle(), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                  a_.matrix(), x_.get(), &zero, y_.get(), data_type<T>, algorithm_, last);
}

template <class T>
Spmm<T>::Spmm(const CsrPointers<T>& csr, const T* x, T* y, int width, cusparseSpMMAlg_t algorithm,
              Allocator& memory)
    : algorithm_(algorithm), a_(csr, memory) {
  const auto describe = [&](int rows, T* data) {
    cusparseDnMatDescr_t block = nullptr;
    check(cusparse().create_block(&block, rows, width, width, data, data_type<T>, CUSPARSE_ORDER_ROW),
          "describing vectors");
    return Block(block);
  };
  x_ = describe(csr.cols, const_cast<T*>(x));
  y_ = describe(csr.rows, y);
  std::size_t bytes = 0;
  check(call(cusparse().spmm_buffer_size, &bytes), "sizing its workspace");
  workspace_ = memory.zeroed<char>(static_cast<std::int64_t>(bytes));
  check(call(cusparse().spmm_preprocess, workspace_.data()), "preprocessing the matrix");
  memory.wait();
}

template <class T>
void Spmm<T>::operator()(cudaStream_t stream) const {
  check(cusparse().set_stream(a_.handle(), stream), "choosing the stream");
  check(call(cusparse().spmm, workspace_.data()), "multiplying");
}

#define WARPSOLVE_INSTANTIATE(T) template class Spmm<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
