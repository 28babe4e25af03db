// What the brief timed trials between layouts have in common.
#pragma once

#include "kernels/cuda/memory.hpp"

namespace warpsolve::detail::cuda {

/// Not zeros, whose atomic adds never have to try again. This byte makes a small finite number of each type.
template <class T>
Buffer<T> trial_vector(std::int64_t length, Allocator& memory) {
  auto vector = memory.uninitialised<T>(length);
  check(cudaMemsetAsync(vector.data(), 0x3c, vector.bytes(), memory.stream()), "filling memory");
  return vector;
}

inline double trial_seconds(cudaStream_t stream, const std::function<void()>& queue) {
  queue();  // Loads the kernels, and keeps the device busy while the timed run is queued.
  return time_on_device(stream, queue);
}

}  // namespace warpsolve::detail::cuda
