#pragma once

#include <cstdint>

#include "kernels/core/sweep.hpp"
#include "kernels/cpu/simd.hpp"

namespace warpsolve::detail::cpu {

/// Turns `count` rows of A x, in place, into those of w t. Stores t if the operation asks, and returns its
/// share of |t|^2.
template <class T>
double combine_rows(const RowOperation<T>& operation, std::int64_t first_row, std::int64_t count, T* t,
                    Simd simd);

}  // namespace warpsolve::detail::cpu
