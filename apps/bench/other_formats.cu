#include "apps/bench/baseline_parts.hpp"
#include "apps/bench/other_formats.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::bench {
namespace {

using namespace detail;
using namespace detail::cuda;
using cuda::Allocator;

constexpr int slice_rows = 32;

template <class T>
struct SlicedEll {
  Buffer<int> offsets;
  Buffer<int> columns;
  Buffer<T> values;
  Buffer<char> workspace;
  Owned<cusparseHandle_t, cusparseDestroy> handle;
  Owned<cusparseConstSpMatDescr_t, cusparseDestroySpMat> matrix;
  Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec> x;
  Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec> y;
};

/// False if it would be over half padding.
template <class T>
bool fill(SlicedEll<T>& sell, const CsrPointers<T>& a, Allocator& memory) {
  const std::vector<int> rows = memory.download(a.offsets, a.rows + 1);
  std::vector<int> offsets{0};
  for (int first = 0; first < a.rows; first += slice_rows) {
    std::int64_t longest = 0;
    for (int row = first; row < std::min(a.rows, first + slice_rows); ++row)
      longest = std::max<std::int64_t>(longest, rows[row + 1] - rows[row]);
    const std::int64_t end = offsets.back() + longest * slice_rows;
    if (end > std::min<std::int64_t>(2L * a.nnz, INT32_MAX)) return false;
    offsets.push_back(static_cast<int>(end));
  }
  sell.offsets = memory.upload(offsets);
  sell.columns = memory.uninitialised<int>(offsets.back());
  sell.values = memory.zeroed<T>(offsets.back());
  check(cudaMemsetAsync(sell.columns.data(), 0xff, sell.columns.bytes(), memory.stream()), "filling memory");
  for_each(a.rows, memory.stream(),
           [a, starts = sell.offsets.data(), columns = sell.columns.data(),
            values = sell.values.data()] __device__(std::int64_t row) {
             std::int64_t to = starts[row / slice_rows] + row % slice_rows;
             for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k, to += slice_rows) {
               columns[to] = a.columns[k];
               values[to] = a.values[k];
             }
           });
  return true;
}

template <class T>
struct DenseCopy {
  Buffer<T> cells;
  Buffer<char> workspace;
  Blas<RealOf<T>> blas;
};

template <class T>
auto gemv() {
  if constexpr (is_complex<T>) {
    if constexpr (sizeof(T) == sizeof(cuComplex)) {
      return std::pair(&cublasCgemv, cuComplex{1, 0});
    } else {
      return std::pair(&cublasZgemv, cuDoubleComplex{1, 0});
    }
  } else if constexpr (sizeof(T) == sizeof(float)) {
    return std::pair(&cublasSgemv, 1.0F);
  } else {
    return std::pair(&cublasDgemv, 1.0);
  }
}

}  // namespace

template <class T>
LibraryProduct<T> sliced_ell_product(const CsrPointers<T>& a, const T* x, T* y, Allocator& memory) {
  const auto sell = std::make_shared<SlicedEll<T>>();
  if (!fill(*sell, a, memory)) return {};
  cusparseHandle_t handle = nullptr;
  check(cusparseCreate(&handle), "starting");
  sell->handle.reset(handle);
  cusparseConstSpMatDescr_t matrix = nullptr;
  check(cusparseCreateConstSlicedEll(&matrix, a.rows, a.cols, a.nnz, sell->values.size(), slice_rows,
                                     sell->offsets.data(), sell->columns.data(), sell->values.data(),
                                     CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                     data_type<T>),
        "describing the matrix");
  sell->matrix.reset(matrix);
  const auto describe = [](int length, const T* data) {
    cusparseDnVecDescr_t vector = nullptr;
    check(cusparseCreateDnVec(&vector, length, const_cast<T*>(data), data_type<T>), "describing a vector");
    return vector;
  };
  sell->x.reset(describe(a.cols, x));
  sell->y.reset(describe(a.rows, y));
  const auto call = [sell](auto function, auto last) {
    const T one = make_scalar<T>(1, 0);
    const T zero{};
    check(function(sell->handle.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, sell->matrix.get(),
                   sell->x.get(), &zero, sell->y.get(), data_type<T>, CUSPARSE_SPMV_SELL_ALG1, last),
          "multiplying in sliced ELL");
  };
  std::size_t bytes = 0;
  call(cusparseSpMV_bufferSize, &bytes);
  sell->workspace = memory.zeroed<char>(static_cast<std::int64_t>(bytes));
  return [sell, call](const T* in, T* out, cudaStream_t stream) {
    check(cusparseSetStream(sell->handle.get(), stream), "choosing the stream");
    check(cusparseDnVecSetValues(sell->x.get(), const_cast<T*>(in)), "describing a vector");
    check(cusparseDnVecSetValues(sell->y.get(), out), "describing a vector");
    call(cusparseSpMV, sell->workspace.data());
  };
}

template <class T>
LibraryProduct<T> dense_product(const CsrPointers<T>& a, bool by_rows, Allocator& memory) {
  constexpr int most_cells_per_entry = 10;
  if (std::int64_t{a.rows} * a.cols > std::int64_t{most_cells_per_entry} * a.nnz) return {};
  const int inner = by_rows ? a.cols : a.rows;
  const int outer = by_rows ? a.rows : a.cols;
  const std::int64_t pitch = round_up(inner, 16 / sizeof(T));
  const auto copy = std::make_shared<DenseCopy<T>>(
      memory.zeroed<T>(pitch * outer), memory.zeroed<char>(32 << 20), Blas<RealOf<T>>(0, memory.stream()));
  for_each(a.nnz, memory.stream(), [=, cells = copy->cells.data()] __device__(std::int64_t k) {
    const int row = lower_bound(a.offsets, 0, a.rows, k + 1) - 1;
    cells[by_rows ? row * pitch + a.columns[k] : a.columns[k] * pitch + row] = a.values[k];
  });
  return [=](const T* x, T* y, cudaStream_t stream) {
    const auto [function, one] = gemv<T>();
    using Element = std::remove_const_t<decltype(one)>;
    const Element zero{};
    cublasHandle_t handle = copy->blas.handle();
    require_blas(cublasSetStream(handle, stream));
    require_blas(cublasSetWorkspace(handle, copy->workspace.data(), copy->workspace.bytes()));
    require_blas(function(handle, by_rows ? CUBLAS_OP_T : CUBLAS_OP_N, inner, outer, &one,
                          reinterpret_cast<const Element*>(copy->cells.data()), static_cast<int>(pitch),
                          reinterpret_cast<const Element*>(x), 1, &zero, reinterpret_cast<Element*>(y), 1));
    require_blas(cublasSetStream(handle, nullptr));  // The handle must not keep a capture's stream.
  };
}

#define WARPSOLVE_INSTANTIATE(T)                                                                  \
  template LibraryProduct<T> sliced_ell_product(const CsrPointers<T>&, const T*, T*, Allocator&); \
  template LibraryProduct<T> dense_product(const CsrPointers<T>&, bool, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::bench
