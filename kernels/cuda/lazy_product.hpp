// A LazyProduct is a product with its final sums left undone, so that whichever kernel consumes the product
// can do them and never write the vector. lazy_product.cuh has the device side.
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
  const int* places = nullptr;  ///< Where each element of a single vector is, if it is permuted.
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
  int log_lanes = 0;
};

template <class T>
using LazyProduct = std::variant<Partials<T>, RowDots<T>, SegmentSums<T>>;

template <class T>
std::int64_t threads_for(const Partials<T>& product) {
  return std::int64_t{product.length} << product.log_lanes;
}
template <class T>
std::int64_t threads_for(const RowDots<T>& product) {
  return std::int64_t{product.csr.rows} << product.shape.log_lanes;
}
template <class T>
std::int64_t threads_for(const SegmentSums<T>& product) {
  return std::int64_t{product.length} << product.log_lanes;
}

}  // namespace warpsolve::detail::cuda
