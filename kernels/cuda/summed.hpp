#pragma once

#include "kernels/core/ranks.hpp"
#include "kernels/cuda/layout.hpp"

namespace warpsolve::detail::cuda {

/// Queues the sum over all ranks of `g`, a SweepMessage, and of the shares of |t|^2, which ends in
/// squares[0].
template <class T>
void sum_over_ranks(T* g, std::int64_t cols, double* squares, int square_count, Ranks& ranks,
                    cudaStream_t stream);

}  // namespace warpsolve::detail::cuda
