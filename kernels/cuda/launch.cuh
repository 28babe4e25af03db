// Launching kernels, with errors checked.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/cooperation.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/cuda/runtime.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

inline constexpr int default_threads = 256;

struct Launch {
  std::int64_t blocks = 1;
  int threads = default_threads;
  std::size_t shared_bytes = 0;
  bool cooperative = false;  ///< Blocks wait for one another, so all must run at once.
  bool chained = false;
};

/// For a kernel that calls await_previous_kernel(). Its blocks take their places as the previous
/// kernel's leave, which hides the gap between the two.
inline Launch chained(Launch shape) {
  shape.chained = !shape.cooperative && can_chain_launches();
  return shape;
}

/// Until this returns, a kernel must write no global memory, and read only what no queued kernel writes.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Launch& shape, cudaStream_t stream,
            const Arguments&... arguments) {
  cudaLaunchAttribute attribute{};
  if (shape.cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(shape.blocks)),
                                  dim3(shape.threads),
                                  shape.shared_bytes,
                                  stream,
                                  &attribute,
                                  shape.cooperative || shape.chained ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "finding the current device");
  check(cudaDeviceGetAttribute(&value, attribute, device), "querying the device");
  return value;
}

/// The setting belongs to the kernel, which other solvers share, so it is always the device's most.
template <class Kernel>
void allow_all_shared_memory(Kernel kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  const int bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) -
                    static_cast<int>(attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "reserving shared memory");
}

/// For a kernel that strides over `items` with its grid: as many blocks as run at once, or as there is work
/// for.
template <class Kernel>
Launch striding(Kernel kernel, std::int64_t items, std::size_t shared_bytes = 0) {
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, default_threads, shared_bytes),
        "loading a kernel");
  const int resident = std::clamp(each * device_attribute(cudaDevAttrMultiProcessorCount), 1, most_blocks);
  return {std::clamp<std::int64_t>(ceil_div(items, default_threads), 1, resident), default_threads,
          shared_bytes};
}

template <class Visit>
__global__ void __launch_bounds__(default_threads) for_each_kernel(std::int64_t count, Visit visit) {
  for (std::int64_t i = grid_thread(); i < count; i += grid_threads()) visit(i);
}

/// Calls the device lambda visit(i) for each i below `count`.
template <class Visit>
void for_each(std::int64_t count, cudaStream_t stream, Visit visit) {
  launch(for_each_kernel<Visit>, striding(for_each_kernel<Visit>, count), stream, count, visit);
}

template <class Visit>
void Context::for_each(std::int64_t count, const Visit& visit) const {
  const DeviceScope scope(gpu_.index);
  cuda::for_each(count, stream(), visit);
}

}  // namespace warpsolve::detail::cuda
