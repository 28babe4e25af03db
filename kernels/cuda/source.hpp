// A Source is a product with its last stage left undone, so that whichever kernel consumes the product can do
// that stage and never write the vector. source.cuh has the device side.
#pragma once

#include <cstdint>
#include <variant>

#include "kernels/cuda/device_csr.hpp"
#include "kernels/plan/row_shape.hpp"

namespace warpsolve::detail::cuda {

/// The sum of `count` vectors that lie one after another.
template <class T>
struct Partials {
  T* data = nullptr;
  int length = 0;
  int count = 1;
  bool clear = false;  ///< They were accumulated with atomics, and must be left zero for the next product.
  int log_lanes = 0;
};

/// CSR's rows times x.
template <class T>
struct RowDots {
  CsrPointers<T> csr;
  RowShape shape;
  const T* chunk_sums;
  const T* x;
};

/// For row i, the sum over each strip s of sums[offsets[s * length + i]] up to the next offset.
template <class T>
struct SegmentSums {
  const T* sums;
  const int* offsets;
  int length;
  int strips;
};

template <class T>
using Source = std::variant<Partials<T>, RowDots<T>, SegmentSums<T>>;

template <class T>
std::int64_t threads_for(const Partials<T>& source) {
  return std::int64_t{source.length} << source.log_lanes;
}
template <class T>
std::int64_t threads_for(const RowDots<T>& source) {
  return std::int64_t{source.csr.rows} << source.shape.log_lanes;
}
template <class T>
std::int64_t threads_for(const SegmentSums<T>& source) {
  return source.length;
}

}  // namespace warpsolve::detail::cuda
