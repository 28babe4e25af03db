// Landweber with momentum 1/2 as it is written on cuSPARSE, with no stop test: the loops to beat.
#pragma once

#include <string>
#include <vector>

#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::bench {

inline constexpr double momentum = 0.5;

template <class T>
struct LoopResult {
  double seconds_per_iteration = 0;
  std::vector<T> x;
  std::string choices{};
};

template <class T>
struct Loop {
  detail::cuda::CsrPointers<T> a;
  const T* b;
  double step;
  int iterations;
};

/// As people write it: the conjugate-transpose flag for the adjoint, and cuBLAS for the vectors.
template <class T>
LoopResult<T> run_literal(const Loop<T>& loop, detail::cuda::Allocator& memory);

/// A stored adjoint, preprocessing, the fastest algorithm for each product, A^H b formed once, one fused
/// vector kernel, and a graph.
template <class T>
LoopResult<T> run_tuned(const Loop<T>& loop, detail::cuda::Allocator& memory);

/// Bytes a second, reading a buffer far larger than the caches.
double read_bandwidth(detail::cuda::Allocator& memory);

}  // namespace warpsolve::bench
