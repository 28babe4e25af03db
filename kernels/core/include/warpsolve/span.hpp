#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <type_traits>
#include <warpsolve/error.hpp>

struct CUstream_st;

namespace warpsolve {

/// The same type as cudaStream_t.
using Stream = CUstream_st*;

enum class Memory : std::uint8_t { host, device };

/// An array in GPU memory that the caller owns. It has no iterators, so host code cannot read it by mistake.
template <class T>
class DeviceSpan {
 public:
  DeviceSpan() = default;
  DeviceSpan(T* data, std::size_t size) : data_(data), size_(size) {}
  template <class Mutable>
    requires std::same_as<const Mutable, T>
  DeviceSpan(DeviceSpan<Mutable> other) : DeviceSpan(other.data(), other.size()) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

namespace detail {

/// Any array operand, once its type has been checked.
template <class T>
struct Operand {
  T* data = nullptr;
  std::size_t size = 0;
  Memory memory = Memory::host;
};

template <class Array>
inline constexpr Memory memory_of = Memory::host;
template <class T>
inline constexpr Memory memory_of<DeviceSpan<T>> = Memory::device;

template <class Array>
concept Contiguous = requires(Array& array) {
  requires std::is_pointer_v<decltype(std::data(array))>;
  std::size(array);
};

template <Contiguous Array>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Array&>()))>;

/// The compiler prints both template arguments beside the message.
template <class Expected, class Given>
constexpr bool require_same_scalar() {
  static_assert(std::same_as<Expected, Given>,
                "warpsolve: this operand's scalar type (Given) differs from the solver's (Expected). "
                "Nothing is converted silently: convert the operand, or use a solver of its type.");
  return std::same_as<Expected, Given>;
}

/// Eigen's rows, blocks and matrices have data() and size() too, without being one run of elements.
template <class Array>
void require_unit_stride(const Array& array) {
  if constexpr (requires { array.innerStride(), array.outerStride(), array.outerSize(); }) {
    if (array.rows() > 1 && array.cols() > 1) {
      throw Error(ErrorKind::invalid_input, "a vector operand must have one row or one column");
    }
    if (array.size() > 1 && (array.outerSize() > 1 ? array.outerStride() : array.innerStride()) != 1) {
      throw Error(ErrorKind::invalid_input, "a vector operand must be contiguous: copy the strided view");
    }
  }
}

template <class Array>
inline constexpr bool is_view =
    std::ranges::enable_borrowed_range<Array> || memory_of<Array> == Memory::device;

/// An array that outlives the expression which names it.
template <class Array>
concept Lasting = Contiguous<std::remove_reference_t<Array>> &&
                  (std::is_lvalue_reference_v<Array> || is_view<std::remove_cv_t<Array>>);

/// Views `array` as an input (T is const) or an output, or explains at compile time why it cannot be one.
template <class T, class Array>
Operand<T> as_operand(Array& array) {
  static_assert(Contiguous<Array>,
                "warpsolve: a vector operand needs data() and size(), like std::vector, std::span and Eigen "
                "vectors. Wrap a pointer to GPU memory in warpsolve::DeviceSpan.");
  if constexpr (Contiguous<Array>) {
    constexpr bool writable_if_needed = std::is_const_v<T> || !std::is_const_v<ElementOf<Array>>;
    static_assert(writable_if_needed, "warpsolve: an output operand must not be const.");
    if constexpr (require_same_scalar<std::remove_const_t<T>, std::remove_const_t<ElementOf<Array>>>() &&
                  writable_if_needed) {
      require_unit_stride(array);
      return {std::data(array), static_cast<std::size_t>(std::size(array)),
              memory_of<std::remove_const_t<Array>>};
    }
  }
  return {};
}

}  // namespace detail
}  // namespace warpsolve
