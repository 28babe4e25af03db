#pragma once

#include <cuda_runtime_api.h>

#include "kernels/core/iteration.hpp"

namespace warpsolve::detail::cuda {

template <class T>
void queue_inner_products(const InnerProducts<T>& products, cudaStream_t stream);

}  // namespace warpsolve::detail::cuda
