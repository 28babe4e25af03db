// What the baselines share: timing a graph, cuBLAS, and the choice of cuSPARSE's fastest product.
#pragma once

#include <cublas_v2.h>

#include <functional>
#include <memory>
#include <warpsolve/error.hpp>

#include "apps/bench/median.hpp"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/spmm.hpp"

namespace warpsolve::bench {

inline double median_seconds(cudaStream_t stream, const std::function<void()>& queue) {
  return median_of(5, [&] { return detail::cuda::time_on_device(stream, queue); });
}

inline double graph_seconds(cudaStream_t stream, const std::function<void(cudaStream_t)>& queue) {
  const detail::cuda::Graph graph = detail::cuda::capture_graph(queue);
  return median_seconds(
      stream, [&] { detail::cuda::check(cudaGraphLaunch(graph.get(), stream), "launching a graph"); });
}

inline double product_seconds(cudaStream_t stream, const std::function<void(cudaStream_t)>& queue) {
  constexpr int repeats = 4;
  return graph_seconds(stream,
                       [&](cudaStream_t on) {
                         for (int k = 0; k < repeats; ++k) queue(on);
                       }) /
         repeats;
}

inline void require_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error(ErrorKind::device, cublasGetStatusString(status));
}

/// cuBLAS on vectors seen as reals, since every factor here is real.
template <class Real>
class Blas {
 public:
  Blas(int count, cudaStream_t stream) : count_(count) {
    cublasHandle_t handle = nullptr;
    require_blas(cublasCreate(&handle));
    handle_.reset(handle);
    require_blas(cublasSetStream(handle, stream));
  }
  [[nodiscard]] cublasHandle_t handle() const { return handle_.get(); }
  void exchange(void* a, void* b) const {
    require_blas(cublasSwapEx(handle_.get(), count_, a, type, 1, b, type, 1));
  }
  void scale(Real factor, void* a) const {
    require_blas(cublasScalEx(handle_.get(), count_, &factor, type, a, type, 1, type));
  }
  void add(const Real* factor, const void* from, void* to) const {
    require_blas(cublasAxpyEx(handle_.get(), count_, factor, type, from, type, 1, to, type, 1, type));
  }
  void dot(const void* a, const void* b, Real* result) const {
    require_blas(cublasDotEx(handle_.get(), count_, a, type, 1, b, type, 1, result, type, type));
  }
  /// From now on, scalars are on the device and nothing is allocated.
  void prepare_for_graph(cudaStream_t stream, const detail::Buffer<char>& workspace) const {
    require_blas(cublasSetStream(handle_.get(), stream));
    require_blas(cublasSetWorkspace(handle_.get(), workspace.data(), workspace.bytes()));
    require_blas(cublasSetPointerMode(handle_.get(), CUBLAS_POINTER_MODE_DEVICE));
  }

 private:
  static constexpr cudaDataType type = detail::cuda::data_type<Real>;

  int count_;
  detail::cuda::Owned<cublasHandle_t, cublasDestroy_v2> handle_;
};

template <class T>
struct Choice {
  std::unique_ptr<detail::cuda::Spmv<T>> product;
  const char* name = "";
  double seconds = 0;
};

/// Both CSR algorithms on `direct`, and the transpose flag on its adjoint.
template <class T>
Choice<T> fastest_product(const detail::CsrPointers<T>& direct, const detail::CsrPointers<T>& adjoint,
                          const T* x, T* y, detail::cuda::Allocator& memory, bool has_adjoint = true) {
  Choice<T> best;
  const auto consider = [&](const char* name, const detail::CsrPointers<T>& csr,
                            detail::cuda::SpmvSettings settings) {
    auto product = std::make_unique<detail::cuda::Spmv<T>>(csr, settings, memory);
    const double seconds =
        product_seconds(memory.stream(), [&](cudaStream_t stream) { (*product)(1, x, 0, y, stream); });
    if (!best.product || seconds < best.seconds) best = {std::move(product), name, seconds};
  };
  consider("ALG1", direct, {.algorithm = CUSPARSE_SPMV_CSR_ALG1, .preprocess = true});
  consider("ALG2", direct, {.algorithm = CUSPARSE_SPMV_CSR_ALG2, .preprocess = true});
  if (has_adjoint) consider("transposed", adjoint, {.adjoint = true});
  return best;
}

}  // namespace warpsolve::bench
