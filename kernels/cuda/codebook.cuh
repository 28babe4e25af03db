#pragma once

#include "kernels/cuda/codebook.hpp"
#include "kernels/cuda/warp.cuh"

namespace warpsolve::detail::cuda {

/// Stored{} stands for zero in every packing.
template <class T, class Stored>
__device__ T decode(Stored stored, [[maybe_unused]] const Codebook<T>& codebook) {
  if constexpr (std::is_same_v<Stored, T>) {
    return stored;
  } else if constexpr (std::is_same_v<Stored, ValueCode>) {
    return load_constant(codebook.table + stored);
  } else {
    return make_scalar<T>(stored, 0);
  }
}

/// The same, for a kernel that has copied the table to shared memory.
template <class T, class Stored>
__device__ T decode_from(Stored stored, [[maybe_unused]] const T* table) {
  if constexpr (std::is_same_v<Stored, ValueCode>) {
    return table[stored];
  } else {
    return decode<T>(stored, {});
  }
}

}  // namespace warpsolve::detail::cuda
