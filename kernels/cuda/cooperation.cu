#include <map>

#include "kernels/cuda/cooperation.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {
namespace {

__global__ void idle_kernel() {}

}  // namespace

bool holds_cooperative_grid(const Gpu& gpu, cudaStream_t stream) {
  if (!gpu.facts.cooperative_launch) return false;
  const DeviceScope scope(gpu.index);
  allow_all_shared_memory(idle_kernel);
  // With all the shared memory, no two blocks fit on one multiprocessor.
  const auto shared_bytes = static_cast<std::size_t>(gpu.facts.shared_bytes_per_block);
  const cudaError_t status =
      cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(idle_kernel), dim3(gpu.facts.multiprocessors),
                                  dim3(warp_size), nullptr, shared_bytes, stream);
  if (status == cudaErrorCooperativeLaunchTooLarge) {
    cudaGetLastError();
    return false;
  }
  check(status, "launching a kernel");
  return true;
}

bool can_chain_launches() {
  thread_local std::map<int, bool> known;
  int device = 0;
  check(cudaGetDevice(&device), "finding the current device");
  if (!known.contains(device)) {
    // A new card may be running code that was compiled for an old one, and that would not wait.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, idle_kernel), "loading a kernel");
    known[device] = attributes.ptxVersion >= 90;
  }
  return known[device];
}

}  // namespace warpsolve::detail::cuda
