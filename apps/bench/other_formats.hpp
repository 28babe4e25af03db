// The products by NVIDIA's libraries that need a matrix in some format other than CSR.
#pragma once

#include <functional>

#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::bench {

/// Queues y = A x. It owns its copy of the matrix, and is empty where the format would be mostly padding.
template <class T>
using LibraryProduct = std::function<void(const T* x, T* y, cudaStream_t stream)>;

/// `x` and `y` are vectors of the right lengths.
template <class T>
LibraryProduct<T> sliced_ell_product(const detail::CsrPointers<T>& a, const T* x, T* y,
                                     detail::cuda::Allocator& memory);

/// cuBLAS's GEMV, on a copy that is stored by rows or by columns.
template <class T>
LibraryProduct<T> dense_product(const detail::CsrPointers<T>& a, bool by_rows,
                                detail::cuda::Allocator& memory);

}  // namespace warpsolve::bench
