// Ways to store a matrix's values in fewer bytes, all of them exact.
#pragma once

#include <cstdint>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

enum class Packing : std::uint8_t {
  whole,
  real,   ///< The real part of a complex value.
  coded,  ///< A ValueCode: its place in a table of the distinct values, which begins with zero.
};

using ValueCode = std::uint8_t;
inline constexpr int most_codes = 256;

WARPSOLVE_HD constexpr int stored_bytes(Packing packing, int scalar_bytes) {
  if (packing == Packing::coded) return sizeof(ValueCode);
  return packing == Packing::real ? scalar_bytes / 2 : scalar_bytes;
}

/// Ends a plan's description.
constexpr const char* description_of(Packing packing) {
  if (packing == Packing::coded) return "; few distinct values, so a byte for each";
  return packing == Packing::real ? "; real values, so half the bytes for each" : "";
}

/// Returns use(zero), where that zero has the type in which values of T are stored.
template <class T, class Use>
auto with_stored_type(Packing packing, Use use) {
  if (packing == Packing::coded) return use(ValueCode{});
  if constexpr (is_complex<T>) {
    if (packing == Packing::real) return use(RealOf<T>{});
  }
  return use(T{});
}

}  // namespace warpsolve::detail
