// Instantiates operations.hpp for one Machine.
#pragma once

#include "kernels/assembly/counting.hpp"
#include "kernels/assembly/dropping.hpp"
#include "kernels/assembly/neighbours.hpp"
#include "kernels/assembly/stacking.hpp"
#include "kernels/assembly/stencils.hpp"

#define WARPSOLVE_SCALAR_OPERATIONS(M, T)                                            \
  template MatrixOn<M, T> from_dense(M&, const DenseArray<T>&, double);              \
  template MatrixOn<M, T> drop_below(M&, const CsrView<T>&, double);                 \
  template MatrixOn<M, T> from_stencil<M, T>(M&, const Stencil<FirstDifferences>&);  \
  template MatrixOn<M, T> from_stencil<M, T>(M&, const Stencil<SecondDifferences>&); \
  template MatrixOn<M, T> stack_rows(M&, const std::vector<ScaledRows<T>>&);

#define WARPSOLVE_COUNTING(M, T) template ValueCounts<M::memory, T> count_values(M&, Operand<const T>);

#define WARPSOLVE_REAL_OPERATIONS(M, R)           \
  WARPSOLVE_SCALAR_OPERATIONS(M, R)               \
  WARPSOLVE_SCALAR_OPERATIONS(M, std::complex<R>) \
  WARPSOLVE_COUNTING(M, R)                        \
  template MatrixOn<M, R> from_neighbours(M&, Operand<const R>, int, double);

#define WARPSOLVE_INSTANTIATE_OPERATIONS(M) \
  WARPSOLVE_REAL_OPERATIONS(M, float)       \
  WARPSOLVE_REAL_OPERATIONS(M, double)      \
  WARPSOLVE_COUNTING(M, std::int32_t)       \
  WARPSOLVE_COUNTING(M, std::uint32_t)      \
  WARPSOLVE_COUNTING(M, std::int64_t)       \
  WARPSOLVE_COUNTING(M, std::uint64_t)
