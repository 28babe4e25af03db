// What a file says about itself before its entries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpsolve::detail {

enum class FileKind : std::uint8_t { matrix_market, table, npy, npz };
/// Matrix Market's two, of which `array` serves every dense file, and then SciPy's.
enum class Format : std::uint8_t { coordinate, array, csr, csc, coo, bsr, dia };
enum class Field : std::uint8_t { real, complex, integer, pattern };
enum class Symmetry : std::uint8_t { general, symmetric, skew_symmetric, hermitian };

/// The caller's choice: `inf` and `-inf` make sense in bounds. A NaN is always refused.
enum class Infinities : bool { refused, read };

/// The usual extension, without its dot.
std::string_view to_string(FileKind kind);
/// The files' own words.
std::string_view to_string(Format format);
std::string_view to_string(Field field);
std::string_view to_string(Symmetry symmetry);

struct FileHeader {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;  ///< As declared: before mirroring and summing, and not yet seen.
  Format format = Format::coordinate;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  bool vector_object = false;  ///< The banner says `vector`: one column, and no column indices.
  std::int64_t size_line = 0;  ///< The header's last line, counted from 1; 0 if the file has none.
  FileKind kind = FileKind::matrix_market;
  bool by_rows = false;           ///< An array that is stored row after row.
  std::string dtype{};            ///< NumPy's name for a binary file's values.
  bool single_precision = false;  ///< Whether those are floating point, and no wider than that.

  /// One column or one row.
  [[nodiscard]] bool is_vector() const { return rows == 1 || cols == 1; }
  [[nodiscard]] std::int64_t vector_length() const { return rows * cols; }
};

}  // namespace warpsolve::detail
