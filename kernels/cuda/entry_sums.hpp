// What weights and preconditioners need to know of a CSR's entries. Sums are in double and in a fixed order.
#pragma once

#include <vector>

#include "kernels/core/arithmetic.hpp"
#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::detail::cuda {

/// For each row, the sum of |scale a_ij|.
template <class T>
std::vector<double> row_magnitudes(const CsrPointers<T>& csr, double scale, Allocator& memory);

/// For each row, the sum of weights_j |scale a_ij|^2. Null weights stand for ones.
template <class T>
std::vector<double> row_squares(const CsrPointers<T>& csr, const RealOf<T>* weights, double scale,
                                Allocator& memory);

/// For each row i, its entry in column first_column + i, or zero.
template <class T>
std::vector<T> diagonal_from(const CsrPointers<T>& csr, std::int64_t first_column, Allocator& memory);

}  // namespace warpsolve::detail::cuda
