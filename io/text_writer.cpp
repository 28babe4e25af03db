#include "io/text_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {
namespace {

void append_number(std::string& text, auto number, char separator, auto... style) {
  if (std::isnan(number)) number = std::abs(number);  // A NaN's sign means nothing.
  std::array<char, 32> digits;                        // A double takes at most 24.
  char* end = std::to_chars(digits.data(), digits.data() + digits.size() - 1, number, style...).ptr;
  *end++ = separator;
  text.append(digits.data(), end - digits.data());
}

template <class T>
void append_value(std::string& text, T value) {
  append_number(text, std::real(value), is_complex<T> ? ' ' : '\n');
  if constexpr (is_complex<T>) append_number(text, value.imag(), '\n');
}

/// With an exponent, as "2,5" would not read back as two numbers.
template <class T>
void append_cell(std::string& text, T value, char separator) {
  constexpr auto style = std::chars_format::scientific;
  if constexpr (is_complex<T>) {
    text += '(';
    append_number(text, value.real(), std::signbit(value.imag()) ? '-' : '+', style);
    append_number(text, std::abs(value.imag()), 'j', style);
    text += {')', separator};
  } else {
    append_number(text, value, separator, style);
  }
}

template <class T>
std::string banner(std::string_view format) {
  return fmt::format("%%MatrixMarket matrix {} {} general\n", format, is_complex<T> ? "complex" : "real");
}

}  // namespace

template <Scalar T>
FileContent market_coordinates(const CsrMatrix<T>& matrix) {
  return {banner<T>("coordinate") + fmt::format("{} {} {}\n", matrix.rows, matrix.cols, matrix.nnz()),
          matrix.nnz(), [&matrix](std::int64_t first, std::int64_t last, std::string& text) {
            std::int64_t row = std::ranges::upper_bound(matrix.offsets, first) - matrix.offsets.begin() - 1;
            for (std::int64_t k = first; k < last; ++k) {
              while (matrix.offsets[row + 1] == k) ++row;
              append_number(text, row + 1, ' ');
              append_number(text, matrix.columns[k] + 1, ' ');
              append_value(text, matrix.values[k]);
            }
          }};
}

template <Scalar T>
FileContent market_array(const DenseView<T>& array) {
  return {banner<T>("array") + fmt::format("{} {}\n", array.rows, array.cols), std::ssize(array.values),
          [array](std::int64_t first, std::int64_t last, std::string& text) {
            for (std::int64_t k = first; k < last; ++k) append_value(text, array.values[k]);
          }};
}

template <Scalar T>
FileContent text_table(const DenseView<T>& array, char delimiter) {
  return {"", std::ssize(array.values), [=](std::int64_t first, std::int64_t last, std::string& text) {
            for (std::int64_t k = first; k < last; ++k) {
              const std::int64_t column = k % array.cols;
              append_cell(text, array.values[column * array.rows + k / array.cols],
                          column + 1 < array.cols ? delimiter : '\n');
            }
          }};
}

#define WARPSOLVE_INSTANTIATE(T)                                \
  template FileContent market_coordinates(const CsrMatrix<T>&); \
  template FileContent market_array(const DenseView<T>&);       \
  template FileContent text_table(const DenseView<T>&, char);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
