#include "kernels/cuda/runtime.hpp"

#include <fmt/format.h>

#include <warpsolve/error.hpp>

namespace warpsolve::detail::cuda {
namespace {

using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Event record_event(cudaStream_t stream) {
  cudaEvent_t handle = nullptr;
  check(cudaEventCreate(&handle), "creating an event");
  Event event(handle);
  check(cudaEventRecord(handle, stream), "recording an event");
  return event;
}

}  // namespace

void check(cudaError_t status, const char* activity) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // An error that the device survives must not surface again in a later call.
  throw Error(status == cudaErrorMemoryAllocation ? ErrorKind::memory : ErrorKind::device,
              fmt::format("CUDA failed while {}: {}", activity, cudaGetErrorString(status)));
}

OwnedStream make_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags), "creating a stream");
  return OwnedStream(stream);
}

DeviceScope::DeviceScope(int device) : device_(device) {
  check(cudaGetDevice(&previous_), "finding the current device");
  if (previous_ != device_) check(cudaSetDevice(device_), "selecting the device");
}

DeviceScope::~DeviceScope() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

Graph capture_graph(const std::function<void(cudaStream_t)>& queue) {
  const OwnedStream stream = make_stream(cudaStreamNonBlocking);
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed), "capturing a graph");
  cudaGraph_t handle = nullptr;
  try {
    queue(stream.get());
  } catch (...) {
    if (cudaStreamEndCapture(stream.get(), &handle) == cudaSuccess) cudaGraphDestroy(handle);
    throw;
  }
  check(cudaStreamEndCapture(stream.get(), &handle), "capturing a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(handle);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, handle, 0), "instantiating a graph");
  return Graph(executable);
}

void order_streams(cudaStream_t first, cudaStream_t waiting) {
  check(cudaStreamWaitEvent(waiting, record_event(first).get()), "ordering streams");
}

double time_on_device(cudaStream_t stream, const std::function<void()>& queue) {
  const Event start = record_event(stream);
  queue();
  const Event end = record_event(stream);
  check(cudaEventSynchronize(end.get()), "timing kernels");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "timing kernels");
  return 1e-3 * milliseconds;
}

}  // namespace warpsolve::detail::cuda
