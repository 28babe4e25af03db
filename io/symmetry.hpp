// What a file that stores one triangle says of the other.
#pragma once

#include <fmt/format.h>

#include <complex>
#include <string>

#include "io/file_header.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

template <class T>
T mirror_image(T value, Symmetry symmetry) {
  if constexpr (is_complex<T>) {
    if (symmetry == Symmetry::hermitian) return std::conj(value);
  }
  return symmetry == Symmetry::skew_symmetric ? -value : value;
}

/// `row` and `column` count from 0. `where` is that of the other entry, if it is known.
inline std::string both_triangles(std::int64_t row, std::int64_t column, std::string_view where,
                                  Symmetry symmetry) {
  return fmt::format(
      "entry ({0}, {1}) mirrors ({1}, {0}){2}, but a {3} file gives only one of each pair; if it lists both "
      "triangles, change '{3}' to 'general' in the banner",
      row + 1, column + 1, where, to_string(symmetry));
}

}  // namespace warpsolve::detail
