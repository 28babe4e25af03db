#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/device.hpp"

namespace warpsolve::detail::cuda {

/// Whether a block on each multiprocessor can run at once. A process that has been given a share of a card
/// may still be told of them all.
bool holds_cooperative_grid(const Gpu& gpu, cudaStream_t stream);

/// Whether this build's code for the current device lets a kernel start before the previous one has ended.
bool can_chain_launches();

}  // namespace warpsolve::detail::cuda
