// The checks on an Assembler's arguments that need no look at what the arrays hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <warpsolve/assembly.hpp>

#include "kernels/cuda/device.hpp"

namespace warpsolve::detail::assembly {

/// Refuses arrays that cannot be read where they are said to be. Empty ones always pass.
class ArrayChecks {
 public:
  /// No GPU means the host.
  explicit ArrayChecks(const cuda::Gpu* gpu) : gpu_(gpu) {}

  void check(const char* name, const void* data, std::size_t size, std::size_t width,
             std::size_t alignment) const;
  void check(const char* name, const IndexArray& array) const {
    check(name, array.data, array.size, array.width, array.width);
  }
  void check(const char* name, ByteRange array) const { check(name, array.data, array.bytes, 1, 1); }
  template <class T>
  void check(const char* name, Operand<T> array) const {
    check(name, array.data, array.size, sizeof(T), alignof(T));
  }
  template <class T>
  void check(const CsrView<T>& matrix) const {
    check_pattern(matrix.arrays());
    check("values", Operand<const T>{static_cast<const T*>(matrix.arrays().values), matrix.arrays().nnz});
  }
  void check(std::span<const ByteRange> buffers) const;

 private:
  void check_pattern(const CsrArrays& matrix) const;

  const cuda::Gpu* gpu_;
};

void check_options(const AssemblyOptions& options, Memory where);
void check_triplet_counts(std::size_t rows, std::size_t columns, std::size_t values);
void check_dense_size(const char* name, std::size_t size, std::int64_t rows, std::int64_t cols);
void check_mask_apart(ByteRange mask, ByteRange dense);
void check_threshold(double threshold);
void check_points(std::size_t coordinates, int dimensions, double squared_radius, double largest);

}  // namespace warpsolve::detail::assembly
