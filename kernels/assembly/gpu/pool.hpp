// Device memory that is taken and given back in a stream's order. cudaMalloc and cudaFree would take longer
// than most of the kernels that use it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <warpsolve/device_vector.hpp>

#include "kernels/cuda/runtime.hpp"

namespace warpsolve::detail::assembly {

struct FreeOnStream {
  cudaStream_t stream = nullptr;
  void operator()(void* data) const { cudaFreeAsync(data, stream); }
};
using PooledBytes = std::unique_ptr<void, FreeOnStream>;

template <class U>
struct PooledArray {
  PooledBytes bytes{};
  std::int64_t length = 0;

  [[nodiscard]] U* data() const { return static_cast<U*>(bytes.get()); }
  [[nodiscard]] std::int64_t size() const { return length; }
};

/// Keeps what is freed until it is destroyed. Its device must be current for every call.
class Pool {
 public:
  Pool(int device, cudaStream_t stream);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  [[nodiscard]] PooledBytes allocate(std::size_t bytes) const;
  /// Memory for the caller to keep, which may outlive this pool and its stream.
  [[nodiscard]] std::unique_ptr<DeviceBytes> hand_over(PooledBytes bytes) const;

 private:
  int device_;
  cudaStream_t stream_;
  std::shared_ptr<CUmemPoolHandle_st> handle_;
};

}  // namespace warpsolve::detail::assembly
