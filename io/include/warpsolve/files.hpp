// Matrices and vectors in Matrix Market, NumPy and SciPy files: see docs/files.md. `threads` of 0 means every
// core, and no result depends on it. Failures are Errors that name the file and, for bad content, the place.
#pragma once

#include <filesystem>
#include <span>
#include <vector>
#include <warpsolve/csr.hpp>

namespace warpsolve {

/// Rows come sorted, repeated entries summed and symmetric storage mirrored. Real data may be read into a
/// complex T, but not the reverse. `path` may be a pipe, or "-" for standard input.
template <Scalar T>
CsrMatrix<T> read_matrix(const std::filesystem::path& path, int threads = 0);

/// Reads a file of one column or one row, as read_matrix() does. It may also be plain text.
template <Scalar T>
std::vector<T> read_vector(const std::filesystem::path& path, int threads = 0);

/// Values read back exactly. `path` ends in .mtx, .npz or (dense) .npy, and is replaced whole or not at all;
/// or it is a device, a pipe, or "-" for standard output.
template <Scalar T>
void write_matrix(const std::filesystem::path& path, const CsrMatrix<T>& matrix, int threads = 0);

namespace detail {
/// `inf` and `nan` can be results, though the readers above refuse them.
enum class NonFinite : bool { refused, written };

/// `values` holds `count` columns end to end.
template <Scalar T>
void write_columns(const std::filesystem::path& path, std::span<const T> values, std::size_t count,
                   int threads, NonFinite non_finite = NonFinite::refused);
}  // namespace detail

/// Writes a host array as one column, as write_matrix() does. `path` may also end in .txt or .csv.
template <detail::Contiguous Array>
void write_vector(const std::filesystem::path& path, const Array& values, int threads = 0) {
  using T = std::remove_const_t<detail::ElementOf<const Array>>;
  static_assert(Scalar<T>, "warpsolve: values must be float, double or std::complex of either.");
  static_assert(detail::memory_of<Array> == Memory::host, "warpsolve: copy the vector to the host first.");
  const auto operand = detail::as_operand<const T>(values);
  detail::write_columns<T>(path, {operand.data, operand.size}, 1, threads);
}

}  // namespace warpsolve
