// Writes Matrix Market with the fewest digits that read back exactly.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <warpsolve/files.hpp>

#include "io/output_file.hpp"
#include "io/pipeline.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve {
namespace detail {
namespace {

// Up to about 1 MB of text: it stays in cache, and is long enough to compress well.
constexpr std::int64_t entries_per_piece = 1 << 14;

struct Piece {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::string text;
};

void append_number(std::string& text, auto number, char separator) {
  std::array<char, 32> digits;  // A double takes at most 24.
  char* end = std::to_chars(digits.data(), digits.data() + digits.size() - 1, number).ptr;
  *end++ = separator;
  text.append(digits.data(), end - digits.data());
}

/// Refuses what could not be read back.
template <class T>
void append_value(std::string& text, T value, std::int64_t k, const std::filesystem::path& path,
                  NonFinite non_finite = NonFinite::refused) {
  if (!std::isfinite(std::real(value)) || !std::isfinite(std::imag(value))) {
    if (non_finite == NonFinite::refused)
      refuse("cannot write {}: values[{}] is not finite", path.string(), k);
    if (std::isnan(std::real(value))) value = std::abs(value);  // A NaN's sign means nothing.
  }
  append_number(text, std::real(value), is_complex<T> ? ' ' : '\n');
  if constexpr (is_complex<T>) append_number(text, value.imag(), '\n');
}

template <class T>
std::string banner(std::string_view format) {
  return fmt::format("%%MatrixMarket matrix {} {} general\n", format, is_complex<T> ? "complex" : "real");
}

/// `print` appends a piece's entries to its text.
void write_file(const std::filesystem::path& path, const std::string& header, std::int64_t entries,
                int threads, auto print) {
  check_matrix_output(path);
  OutputFile file(path);
  file.write(header);
  ThreadPool pool(entries <= entries_per_piece ? 1 : threads);
  std::int64_t taken = 0;
  run_pipeline<Piece>(
      pool,
      [&](Piece& piece) {
        piece.first = taken;
        piece.last = taken = std::min(taken + entries_per_piece, entries);
        return piece.first < piece.last;
      },
      [&](Piece& piece) {
        piece.text.clear();
        print(piece);
        file.encode(piece.text);
      },
      [&](const Piece& piece) { file.write_encoded(piece.text); });
  file.commit();
}

template <class T>
void print_coordinates(const CsrMatrix<T>& matrix, Piece& piece, const std::filesystem::path& path) {
  const auto& offsets = matrix.offsets;
  std::int64_t row = std::upper_bound(offsets.begin(), offsets.end(), piece.first) - offsets.begin() - 1;
  for (std::int64_t k = piece.first; k < piece.last; ++k) {
    while (offsets[row + 1] == k) ++row;
    const std::int32_t column = matrix.columns[k];
    if (column < 0 || column >= matrix.cols) {
      refuse("cannot write {}: columns[{}] is {}, outside a matrix of {} columns", path.string(), k, column,
             matrix.cols);
    }
    append_number(piece.text, row + 1, ' ');
    append_number(piece.text, column + 1, ' ');
    append_value(piece.text, matrix.values[k], k, path);
  }
}

}  // namespace

void check_matrix_output(const std::filesystem::path& path) { check_output(path, ".mtx"); }

template <Scalar T>
void write_columns(const std::filesystem::path& path, std::span<const T> values, std::size_t count,
                   int threads, NonFinite non_finite) {
  reporting_memory_errors("writing a vector", [&] {
    const std::string header = banner<T>("array") + fmt::format("{} {}\n", values.size() / count, count);
    write_file(path, header, std::ssize(values), threads, [&](Piece& piece) {
      for (std::int64_t k = piece.first; k < piece.last; ++k) {
        append_value(piece.text, values[k], k, path, non_finite);
      }
    });
  });
}

}  // namespace detail

template <Scalar T>
void write_matrix(const std::filesystem::path& path, const CsrMatrix<T>& matrix, int threads) {
  detail::reporting_memory_errors("writing a matrix", [&] {
    const CsrView<T> view = csr_view(matrix);
    detail::check_shape(view.arrays());
    detail::checked_offsets(view.arrays());
    const std::string header =
        detail::banner<T>("coordinate") + fmt::format("{} {} {}\n", matrix.rows, matrix.cols, matrix.nnz());
    detail::write_file(path, header, matrix.nnz(), threads,
                       [&](detail::Piece& piece) { detail::print_coordinates(matrix, piece, path); });
  });
}

#define WARPSOLVE_INSTANTIATE(T)                                                                          \
  template void detail::write_columns(const std::filesystem::path&, std::span<const T>, std::size_t, int, \
                                      detail::NonFinite);                                                 \
  template void write_matrix(const std::filesystem::path&, const CsrMatrix<T>&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve
