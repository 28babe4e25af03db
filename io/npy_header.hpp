// What a .npy file says about its array: see numpy.lib.format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/byte_source.hpp"

namespace warpsolve::detail {

struct Dtype {
  char kind = 'f';        ///< NumPy's letter: b, i, u, f, c, or S and U for strings.
  std::size_t bytes = 8;  ///< Of an element.
  bool big_endian = false;

  /// Such as "float32".
  [[nodiscard]] std::string name() const;
};

struct NpyHeader {
  Dtype dtype{};
  std::vector<std::int64_t> shape{};
  bool fortran_order = false;

  [[nodiscard]] std::int64_t elements() const;
  /// As Python prints it.
  [[nodiscard]] std::string shape_text() const;
  /// All that precedes the elements in a file.
  [[nodiscard]] std::string encoded() const;
};

/// Refuses pickles, records and, where the source knows its size, a size that disagrees.
NpyHeader read_npy_header(ByteSource& source);

}  // namespace warpsolve::detail
