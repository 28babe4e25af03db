// Owners for the CUDA runtime's handles, and its errors as ours.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <type_traits>

namespace warpsolve::detail::cuda {

/// Throws a device or memory Error that says what failed: `activity` follows "while".
void check(cudaError_t status, const char* activity);

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
OwnedStream make_stream(unsigned flags = cudaStreamDefault);

/// Makes a device the thread's current one for a scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int device_;
  int previous_ = 0;
};

using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

/// Records what `queue` puts on the stream that it is given. That is a private one, since the caller's may be
/// the default stream, which cannot be captured.
Graph capture_graph(const std::function<void(cudaStream_t)>& queue);

/// Makes what is later put on `waiting` follow all that is now on `first`.
void order_streams(cudaStream_t first, cudaStream_t waiting);

/// The device's time for what `queue` puts on `stream`.
double time_on_device(cudaStream_t stream, const std::function<void()>& queue);

}  // namespace warpsolve::detail::cuda
