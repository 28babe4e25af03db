// The parts of rivals.hpp that call cuSPARSE.
#include "apps/bench/assembly/rivals.hpp"

#include <memory>

#include "kernels/cuda/spmv.hpp"

namespace warpsolve::bench::assembly {
namespace {

void require(cusparseStatus_t status) { detail::cuda::check(status, "running the rival"); }

/// Shared, so that a std::function can hold it.
template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

Shared<cusparseHandle_t> make_handle(cudaStream_t stream) {
  cusparseHandle_t made = nullptr;
  require(cusparseCreate(&made));
  Shared<cusparseHandle_t> handle(made, cusparseDestroy);
  require(cusparseSetStream(made, stream));
  return handle;
}

template <class U>
std::shared_ptr<Buffer<U>> shared_buffer(std::size_t count, Allocator& memory) {
  return std::make_shared<Buffer<U>>(memory.uninitialised<U>(static_cast<std::int64_t>(count)));
}

}  // namespace

Rival cusparse_dense_to_sparse(const float* dense, PlainCsr& result, Allocator& memory) {
  const auto handle = make_handle(memory.stream());
  cusparseConstDnMatDescr_t from = nullptr;
  require(cusparseCreateConstDnMat(&from, result.rows, result.cols, result.cols, dense, CUDA_R_32F,
                                   CUSPARSE_ORDER_ROW));
  const Shared<cusparseConstDnMatDescr_t> source(from, cusparseDestroyDnMat);
  cusparseSpMatDescr_t to = nullptr;
  require(cusparseCreateCsr(&to, result.rows, result.cols, 0, result.offsets.data(), nullptr, nullptr,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  const Shared<cusparseSpMatDescr_t> target(to, cusparseDestroySpMat);
  constexpr auto algorithm = CUSPARSE_DENSETOSPARSE_ALG_DEFAULT;
  std::size_t bytes = 0;
  require(cusparseDenseToSparse_bufferSize(handle.get(), from, to, algorithm, &bytes));
  return [handle, source, target, space = shared_buffer<char>(bytes, memory), &result] {
    require(
        cusparseDenseToSparse_analysis(handle.get(), source.get(), target.get(), algorithm, space->data()));
    require(cusparseCsrSetPointers(target.get(), result.offsets.data(), result.columns.data(),
                                   result.values.data()));
    require(
        cusparseDenseToSparse_convert(handle.get(), source.get(), target.get(), algorithm, space->data()));
  };
}

Rival cusparse_sort_and_convert(int* rows, const float* values, PlainCsr& result, Allocator& memory) {
  const auto handle = make_handle(memory.stream());
  const auto nnz = static_cast<int>(result.values.size());
  std::size_t bytes = 0;
  require(cusparseXcoosort_bufferSizeExt(handle.get(), result.rows, result.cols, nnz, rows,
                                         result.columns.data(), &bytes));
  const auto order = shared_buffer<int>(nnz, memory);
  cusparseConstDnVecDescr_t from = nullptr;
  require(cusparseCreateConstDnVec(&from, nnz, values, CUDA_R_32F));
  const Shared<cusparseConstDnVecDescr_t> source(from, cusparseDestroyDnVec);
  cusparseSpVecDescr_t to = nullptr;
  require(cusparseCreateSpVec(&to, nnz, nnz, order->data(), result.values.data(), CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  const Shared<cusparseSpVecDescr_t> target(to, cusparseDestroySpVec);
  return [=, space = shared_buffer<char>(bytes, memory), &result, stream = memory.stream()] {
    queue_identity(order->data(), nnz, stream);
    require(cusparseXcoosortByRow(handle.get(), result.rows, result.cols, nnz, rows, result.columns.data(),
                                  order->data(), space->data()));
    require(cusparseGather(handle.get(), source.get(), target.get()));
    require(cusparseXcoo2csr(handle.get(), rows, nnz, result.rows, result.offsets.data(),
                             CUSPARSE_INDEX_BASE_ZERO));
  };
}

}  // namespace warpsolve::bench::assembly
