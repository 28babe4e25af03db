// Any bytes give an input error or a sorted, finite matrix.
#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <warpsolve/error.hpp>

#include "io/file_reader.hpp"
#include "io/zip_format.hpp"

namespace {

using warpsolve::detail::FileReader;
using warpsolve::detail::Role;

void require(bool holds) {
  if (!holds) std::abort();
}

template <class T>
void read_and_check(std::string_view bytes) try {
  FileReader reader("input", bytes, Role::vectors);
  // Millions of empty rows are legal, and would only slow the search.
  const std::int64_t longest = std::max(reader.header().rows, reader.header().cols);
  if (longest > 1 << 14 && longest <= 1 << 24) return;
  const auto matrix = reader.read_matrix<T>(1);
  require(std::ssize(matrix.offsets) == matrix.rows + 1 && matrix.offsets.back() == matrix.nnz());
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    std::int32_t previous = -1;
    for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      require(previous < matrix.columns[k] && matrix.columns[k] < matrix.cols);
      require(std::isfinite(std::real(matrix.values[k])) && std::isfinite(std::imag(matrix.values[k])));
      previous = matrix.columns[k];
    }
  }
  if (matrix.rows * matrix.cols > 1 << 16) return;
  require(std::ssize(FileReader("input", bytes, Role::bounds).read_columns<T>(1)) ==
          matrix.rows * matrix.cols);
} catch (const warpsolve::Error& error) {
  require(error.kind() == warpsolve::ErrorKind::invalid_input);
}

/// A checksum would stop nearly every change to an archive at the door, so here all are 0.
std::string without_checksums(std::string bytes) {
  constexpr std::string_view entry = warpsolve::detail::zip::directory_entry;
  for (std::size_t at = bytes.find(entry); at < bytes.size(); at = bytes.find(entry, at + 1)) {
    if (at + 20 <= bytes.size()) bytes.replace(at + 16, 4, 4, '\0');
  }
  return bytes;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name
extern "C" unsigned long __wrap_crc32_z(unsigned long, const unsigned char*, std::size_t) { return 0; }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes = without_checksums({reinterpret_cast<const char*>(data), size});
  read_and_check<float>(bytes);
  read_and_check<std::complex<double>>(bytes);
  return 0;
}
