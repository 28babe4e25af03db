#include "io/file_writer.hpp"

#include <algorithm>
#include <cmath>

#include "io/large_arrays.hpp"
#include "io/numpy_writer.hpp"
#include "io/text_writer.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve {
namespace detail {
namespace {

namespace fs = std::filesystem;

FileKind kind_of(std::string_view extension, const fs::path& path) {
  if (extension == ".npz" && has_extension(path, ".gz")) {
    refuse("cannot write {}: nothing reads a gzipped .npz; warpsolve convert has --compress", path.string());
  }
  return extension == ".mtx"   ? FileKind::matrix_market
         : extension == ".npy" ? FileKind::npy
         : extension == ".npz" ? FileKind::npz
                               : FileKind::table;
}

/// Refuses what could not be read back.
template <class T>
void check_values(const fs::path& path, std::span<const T> values, NonFinite non_finite) {
  if (non_finite == NonFinite::written) return;
  const auto bad = std::ranges::find_if(
      values, [](T value) { return !std::isfinite(std::real(value)) || !std::isfinite(std::imag(value)); });
  if (bad != values.end())
    refuse("cannot write {}: values[{}] is not finite", path.string(), bad - values.begin());
}

void check_columns(const fs::path& path, std::span<const std::int32_t> columns, std::int64_t cols) {
  const auto bad =
      std::ranges::find_if(columns, [&](std::int32_t column) { return column < 0 || column >= cols; });
  if (bad == columns.end()) return;
  refuse("cannot write {}: columns[{}] is {}, outside a matrix of {} columns", path.string(),
         bad - columns.begin(), *bad, cols);
}

template <class T>
std::vector<T> with_zeros(const CsrMatrix<T>& matrix, const fs::path& path) {
  check_memory(fmt::format("{} would be dense, unlike a .npz file, and {} x {} elements", path.string(),
                           matrix.rows, matrix.cols),
               matrix.rows * matrix.cols, sizeof(T));
  std::vector<T> values(matrix.rows * matrix.cols);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      values[matrix.columns[k] * matrix.rows + row] += matrix.values[k];
    }
  }
  return values;
}

template <class T>
CsrMatrix<T> without_zeros(const DenseView<T>& array) {
  CsrMatrix<T> matrix{array.rows, array.cols};
  for (std::int64_t row = 0; row < array.rows; ++row) {
    for (std::int32_t column = 0; column < array.cols; ++column) {
      const T value = array.values[column * array.rows + row];
      if (value == T{0}) continue;
      matrix.columns.push_back(column);
      matrix.values.push_back(value);
    }
    matrix.offsets.push_back(matrix.nnz());
  }
  return matrix;
}

}  // namespace

FileKind check_matrix_output(const fs::path& path) {
  return kind_of(check_output(path, {".mtx", ".npz", ".npy"}), path);
}

FileKind check_vector_output(const fs::path& path) {
  return kind_of(check_output(path, {".mtx", ".npy", ".npz", ".txt", ".csv"}), path);
}

template <Scalar T>
void write_sparse(const fs::path& path, const CsrMatrix<T>& matrix, const WriteOptions& options) {
  reporting_memory_errors("writing a matrix", [&] {
    const FileKind kind = check_matrix_output(path);
    const CsrView<T> view = csr_view(matrix);
    check_shape(view.arrays());
    checked_offsets(view.arrays());
    check_columns(path, matrix.columns, matrix.cols);
    check_values<T>(path, matrix.values, options.non_finite);
    if (kind == FileKind::npy) {
      write_dense<T>(path, {matrix.rows, matrix.cols, with_zeros(matrix, path)}, options);
      return;
    }
    OutputFile file(path);
    kind == FileKind::npz ? write_npz(file, matrix, options)
                          : write_content(file, market_coordinates(matrix), options.threads);
    file.commit();
  });
}

template <Scalar T>
void write_dense(const fs::path& path, const DenseView<T>& array, const WriteOptions& options) {
  reporting_memory_errors("writing an array", [&] {
    const FileKind kind = check_vector_output(path);
    check_values(path, array.values, options.non_finite);
    OutputFile file(path);
    const char delimiter = has_extension(path, ".csv") || has_extension(path, ".csv.gz") ? ',' : ' ';
    if (kind == FileKind::npz) write_npz(file, without_zeros(array), options);
    if (kind == FileKind::npy) write_content(file, npy_array(array, options.fortran_order), options.threads);
    if (kind == FileKind::table) write_content(file, text_table(array, delimiter), options.threads);
    if (kind == FileKind::matrix_market) write_content(file, market_array(array), options.threads);
    file.commit();
  });
}

template <Scalar T>
void write_columns(const fs::path& path, std::span<const T> values, std::size_t count, int threads,
                   NonFinite non_finite) {
  const auto cols = static_cast<std::int64_t>(count);
  write_dense<T>(path, {std::ssize(values) / cols, cols, values},
                 {.threads = threads, .non_finite = non_finite});
}

}  // namespace detail

template <Scalar T>
void write_matrix(const std::filesystem::path& path, const CsrMatrix<T>& matrix, int threads) {
  detail::write_sparse(path, matrix, {.threads = threads});
}

#define WARPSOLVE_INSTANTIATE(T)                                                                          \
  template void detail::write_sparse(const std::filesystem::path&, const CsrMatrix<T>&,                   \
                                     const detail::WriteOptions&);                                        \
  template void detail::write_dense(const std::filesystem::path&, const detail::DenseView<T>&,            \
                                    const detail::WriteOptions&);                                         \
  template void detail::write_columns(const std::filesystem::path&, std::span<const T>, std::size_t, int, \
                                      detail::NonFinite);                                                 \
  template void write_matrix(const std::filesystem::path&, const CsrMatrix<T>&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve
