// Landweber with momentum 1/2, CG and GMRES, written on cuSPARSE with no stop test: the loops to beat.
#pragma once

#include <string>

#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::bench {

inline constexpr double momentum = 0.5;

template <class T>
struct LoopResult {
  double seconds_per_iteration = 0;
  detail::Buffer<T> x;
  std::string choices{};
};

template <class T>
struct TunedLoops {
  double csr_seconds = 0;  ///< For an iteration with CSR alone.
  LoopResult<T> fastest;   ///< Where sliced ELL and cuBLAS may form either product too.
};

template <class T>
struct Loop {
  detail::CsrPointers<T> a;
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
TunedLoops<T> run_tuned(const Loop<T>& loop, detail::cuda::Allocator& memory);

/// The tuned loop with cusparseSpMM on interleaved vectors, for `sides` right-hand sides that lie end to end,
/// as the solutions do.
template <class T>
LoopResult<T> run_blocked(const Loop<T>& loop, int sides, detail::cuda::Allocator& memory);

/// CG as a graph: the fastest product, cuBLAS with its scalars on the device, and one fused kernel for the
/// new direction.
template <class T>
LoopResult<T> run_cg(const Loop<T>& loop, detail::cuda::Allocator& memory);

inline constexpr int gmres_restart = 30;

/// Classical Gram-Schmidt is the cheapest, but loses orthogonality unless it is run twice.
enum class GramSchmidt : std::uint8_t { modified, once, twice };

/// Whole cycles of GMRES as a graph: the fastest product, cuBLAS with its scalars on the device, and the
/// rotations in a kernel.
LoopResult<double> run_gmres(const Loop<double>& loop, GramSchmidt kind, detail::cuda::Allocator& memory);

/// |A^H (b - A x)|, by cuSPARSE.
template <class T>
double gradient_norm(const Loop<T>& loop, const T* x, detail::cuda::Allocator& memory);

/// |x - reference| / |reference|
template <class T>
double relative_distance(const T* x, const T* reference, std::int64_t count, detail::cuda::Allocator& memory);

/// Bytes a second, reading a buffer far larger than the caches.
double read_bandwidth(detail::cuda::Allocator& memory);

}  // namespace warpsolve::bench
