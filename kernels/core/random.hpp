// Counter-based random numbers: the same on every device and for any number of threads.
#pragma once

#include <cstdint>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// SplitMix64's finaliser.
WARPSOLVE_HD std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// Uniform on [0, 1) with 24 bits. `i` and `j` are below 2^32.
WARPSOLVE_HD float uniform_at(std::uint64_t i, std::uint64_t j, std::uint64_t stream) {
  const std::uint64_t bits = scramble(((i << 32U) | j) + 0x9e3779b97f4a7c15ULL * (stream + 1));
  return static_cast<float>(bits >> 40U) * 0x1p-24F;
}

/// Each part uniform on (-1/2, 1/2), and never zero.
template <class T>
WARPSOLVE_HD T centred_at(std::uint64_t i, std::uint64_t stream) {
  return make_scalar<T>(uniform_at(i, 0, stream) - 0.5F + 0x1p-25F,
                        uniform_at(i, 1, stream) - 0.5F + 0x1p-25F);
}

}  // namespace warpsolve::detail
