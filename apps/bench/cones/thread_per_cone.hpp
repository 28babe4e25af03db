// The barrier as it is usually written for a GPU: one thread to a cone, with no total and no guard against
// overflow or cancellation.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace warpsolve::bench::cones {

template <class T>
struct PlainBarrier {
  std::int64_t count;
  std::int64_t common_size;  ///< If 0, `starts` is read.
  const std::int64_t* starts;
  const T* x;
  T* values;
  T* gradient;
};

template <class T>
void queue_thread_per_cone(const PlainBarrier<T>& barrier, cudaStream_t stream);

}  // namespace warpsolve::bench::cones
