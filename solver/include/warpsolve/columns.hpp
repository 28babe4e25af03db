// Several vectors of one length as a single operand.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <warpsolve/span.hpp>

namespace warpsolve {

/// Make one with columns().
template <class T>
struct Columns {
  detail::Operand<T> array{};
  std::size_t count = 0;
  std::optional<std::size_t> stride{};
};

/// Views `array` as `count` columns, each `stride` elements after the last. With no stride they lie end to
/// end and fill the array.
template <detail::Lasting Array>
auto columns(Array&& array, std::size_t count, std::optional<std::size_t> stride = {}) {
  using T = detail::ElementOf<std::remove_reference_t<Array>>;
  return Columns<T>{detail::as_operand<T>(array), count, stride};
}

namespace detail {

/// Columns of const void or void. An Eigen matrix says how long its columns are.
template <class Data>
struct UntypedColumns : Columns<Data> {
  std::optional<std::size_t> length{};
};

template <class T>
using UntypedLike = std::conditional_t<std::is_const_v<T>, const void, void>;

template <class T, class Given>
constexpr void require_columns_of() {
  static_assert(std::is_const_v<T> || !std::is_const_v<Given>,
                "warpsolve: an output operand must not be const.");
  require_same_scalar<std::remove_const_t<T>, std::remove_const_t<Given>>();
}

template <class T, class Given>
UntypedColumns<UntypedLike<T>> as_columns(Columns<Given> given) {
  require_columns_of<T, Given>();
  return {{{given.array.data, given.array.size, given.array.memory}, given.count, given.stride}};
}

template <class T, class Matrix>
  requires requires(Matrix& matrix) { matrix.rowStride(), matrix.colStride(); }
UntypedColumns<UntypedLike<T>> as_columns(Matrix& matrix) {
  require_columns_of<T, ElementOf<Matrix>>();
  if (matrix.rows() > 1 && matrix.rowStride() != 1) {
    throw Error(ErrorKind::invalid_input,
                "each column must be contiguous: copy the matrix to a column-major one");
  }
  const auto length = static_cast<std::size_t>(matrix.rows());
  const auto count = static_cast<std::size_t>(matrix.cols());
  const std::size_t stride = count > 1 ? matrix.colStride() : length;
  return {{{matrix.data(), count > 0 ? (count - 1) * stride + length : 0, Memory::host}, count, stride},
          length};
}

}  // namespace detail
}  // namespace warpsolve
