#include "kernels/cuda/device.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>

#include "kernels/core/errors.hpp"
#include "kernels/cuda/runtime.hpp"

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
    int kilohertz = 0;
    if (cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, index) != cudaSuccess) continue;
    const DeviceFacts facts{
        .compute_capability = 10 * card.major + card.minor,
        .multiprocessors = card.multiProcessorCount,
        .shared_bytes_per_block = static_cast<std::int64_t>(card.sharedMemPerBlockOptin),
        .shared_bytes_per_multiprocessor = static_cast<std::int64_t>(card.sharedMemPerMultiprocessor),
        .l2_bytes = card.l2CacheSize,
        .cooperative_launch = card.cooperativeLaunch != 0,
        // Two transfers a cycle. A card that shares the host's memory may give no clock.
        .bytes_per_second =
            std::max(2e3 * kilohertz * card.memoryBusWidth / 8, 5e9 * card.multiProcessorCount)};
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

const Gpu& find_gpu(std::optional<int> chosen) {
  int index = chosen.value_or(0);
  if (!chosen) check(cudaGetDevice(&index), "finding the current device");
  const std::vector<Gpu>& gpus = inventory().gpus;
  const auto found =
      std::find_if(gpus.begin(), gpus.end(), [&](const Gpu& gpu) { return gpu.index == index; });
  if (found == gpus.end() && !chosen) return gpus.at(0);
  if (found == gpus.end()) refuse("there is no usable CUDA device {}", index);
  return *found;
}

void check_location(const void* data, Memory claimed, const char* name, const Gpu& gpu) {
  const DeviceScope scope(gpu.index);
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, data), "locating an operand");
  const bool on_device = attributes.type == cudaMemoryTypeDevice;
  if (claimed == Memory::host && on_device)
    refuse("{} points to device memory: pass it as a DeviceSpan", name);
  if (claimed == Memory::host || attributes.type == cudaMemoryTypeManaged) return;
  if (!on_device) refuse("{} is a DeviceSpan, but points to host memory", name);
  if (attributes.device != gpu.index)
    refuse("{} is on device {}, but the work is on device {}", name, attributes.device, gpu.index);
}

}  // namespace warpsolve::detail::cuda
