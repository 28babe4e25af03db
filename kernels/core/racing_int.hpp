#pragma once

#include <atomic>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// An int that other threads may write at the same time, where any of their values will do.
struct RacingInt {
  int* place;

  [[nodiscard]] WARPSOLVE_HD int load() const {
#ifdef __CUDA_ARCH__
    return *static_cast<volatile int*>(place);
#else
    return std::atomic_ref(*place).load(std::memory_order_relaxed);
#endif
  }
  WARPSOLVE_HD void store(int value) const {
#ifdef __CUDA_ARCH__
    *static_cast<volatile int*>(place) = value;
#else
    std::atomic_ref(*place).store(value, std::memory_order_relaxed);
#endif
  }
};

}  // namespace warpsolve::detail
