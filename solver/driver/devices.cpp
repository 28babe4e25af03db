#include <warpsolve/devices.hpp>

#include "kernels/core/thread_pool.hpp"
#include "kernels/cpu/processor.hpp"
#if WARPSOLVE_HAS_CUDA
#include "kernels/cuda/device.hpp"
#endif

namespace warpsolve {

std::string_view version() { return WARPSOLVE_VERSION; }

Devices find_devices() {
  Devices devices{.cpu_name = detail::cpu::processor_name(), .cpu_threads = detail::available_cores()};
#if WARPSOLVE_HAS_CUDA
  devices.built_with_cuda = true;
  const detail::cuda::Inventory& inventory = detail::cuda::inventory();
  devices.why_no_gpu = inventory.why_none;
  for (const auto& gpu : inventory.gpus) {
    devices.gpus.push_back({gpu.index, gpu.name, gpu.facts.compute_capability, gpu.memory_bytes});
  }
#else
  devices.why_no_gpu = "this build has no CUDA support";
#endif
  return devices;
}

}  // namespace warpsolve
