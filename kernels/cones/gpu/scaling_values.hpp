#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "kernels/cones/scaling_matrix.hpp"

namespace warpsolve::detail::cones {

/// All of it is on the device.
template <class T>
void launch_scaling_values(std::span<const ScalingEntry> entries, const T* scaling, const T* image, T* values,
                           cudaStream_t stream);

}  // namespace warpsolve::detail::cones
