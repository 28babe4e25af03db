#include "kernels/cuda/device.hpp"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

namespace warpsolve::detail::cuda {
namespace {

constexpr int oldest_compute_capability = 75;

Inventory take_inventory() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    return {.why_none = fmt::format("no NVIDIA driver for CUDA {} was found", CUDART_VERSION / 1000)};
  }
  if (status != cudaSuccess) return {.why_none = cudaGetErrorString(status)};

  Inventory found;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp card{};
    if (cudaGetDeviceProperties(&card, index) != cudaSuccess) continue;
    const DeviceFacts facts{
        .compute_capability = 10 * card.major + card.minor,
        .multiprocessors = card.multiProcessorCount,
        .shared_bytes_per_block = static_cast<std::int64_t>(card.sharedMemPerBlockOptin),
        .shared_bytes_per_multiprocessor = static_cast<std::int64_t>(card.sharedMemPerMultiprocessor),
        .l2_bytes = card.l2CacheSize,
        .cooperative_launch = card.cooperativeLaunch != 0};
    if (facts.compute_capability >= oldest_compute_capability) {
      found.gpus.push_back({index, card.name, card.totalGlobalMem, facts});
    }
  }
  if (found.gpus.empty()) found.why_none = "no GPU of compute capability 7.5 or later was found";
  return found;
}

}  // namespace

const Inventory& inventory() {
  static const Inventory found = take_inventory();
  return found;
}

}  // namespace warpsolve::detail::cuda
