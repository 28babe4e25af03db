// Packing values on the device (see kernels/core/packing.hpp). A builder writes them through a Codebook. A
// kernel is compiled for each stored type, and reads them with codebook.cuh.
#pragma once

#include <vector>

#include "kernels/core/packing.hpp"
#include "kernels/core/search.hpp"
#include "kernels/cuda/inspect.hpp"

namespace warpsolve::detail::cuda {

/// The order of a table after its zero.
template <class T>
WARPSOLVE_HD bool comes_before(T a, T b) {
  return real_part(a) < real_part(b) ||
         (real_part(a) == real_part(b) && imaginary_part(a) < imaginary_part(b));
}

/// Negative if the table lacks it.
template <class T>
WARPSOLVE_HD int code_in(const T* table, int size, T value) {
  if (is_zero(value)) return 0;
  const int code = search(1, size, [&](int k) { return !comes_before(table[k], value); });
  return code < size && !comes_before(value, table[code]) ? code : -1;
}

template <class T>
struct Codebook {
  Packing packing = Packing::whole;
  const T* table = nullptr;  ///< Zero, then the other values in order.
  int size = 0;

  [[nodiscard]] WARPSOLVE_HD int value_bytes() const { return stored_bytes(packing, sizeof(T)); }

  WARPSOLVE_HD void store(void* values, std::int64_t k, T value) const {
    if (packing == Packing::whole) static_cast<T*>(values)[k] = value;
    if (packing == Packing::real) static_cast<RealOf<T>*>(values)[k] = real_part(value);
    if (packing == Packing::coded)
      static_cast<ValueCode*>(values)[k] = static_cast<ValueCode>(code_in(table, size, value));
  }
  [[nodiscard]] WARPSOLVE_HD T at(const void* values, std::int64_t k) const {
    if (packing == Packing::whole) return static_cast<const T*>(values)[k];
    if (packing == Packing::real) return make_scalar<T>(static_cast<const RealOf<T>*>(values)[k], 0);
    return table[static_cast<const ValueCode*>(values)[k]];
  }
};

/// A Codebook with its table's memory.
template <class T>
class OwnedCodebook {
 public:
  OwnedCodebook() = default;
  OwnedCodebook(const Inspection& inspection, Allocator& memory);

  [[nodiscard]] Codebook<T> get() const { return {packing_, table_.data(), static_cast<int>(table_.size())}; }
  [[nodiscard]] Buffer<char> room_for(std::int64_t values, Allocator& memory) const {
    return memory.uninitialised<char>(values * get().value_bytes());
  }

 private:
  Packing packing_ = Packing::whole;
  Buffer<T> table_;
};

/// For Inspection::distinct_values.
template <class T>
std::vector<Complex<double>> find_distinct_values(const T* values, int count, Allocator& memory);

}  // namespace warpsolve::detail::cuda
