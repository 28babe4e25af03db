// Writing with all of its choices. The format follows the name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <warpsolve/files.hpp>

#include "io/file_header.hpp"

namespace warpsolve::detail {

/// Every element, column after column.
template <Scalar T>
struct DenseView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::span<const T> values{};
};

struct WriteOptions {
  int threads = 0;
  Format layout = Format::csr;  ///< Of a .npz file: csr, csc or coo.
  bool compress = false;        ///< Likewise.
  bool fortran_order = false;   ///< Of a .npy file.
  NonFinite non_finite = NonFinite::refused;
};

/// Each throws now what writing would throw later, and touches nothing. A table holds dense columns only.
FileKind check_matrix_output(const std::filesystem::path& path);
FileKind check_vector_output(const std::filesystem::path& path);

/// A .npy file gets the zeros too.
template <Scalar T>
void write_sparse(const std::filesystem::path& path, const CsrMatrix<T>& matrix, const WriteOptions& options);

/// A .npz file gets no zeros.
template <Scalar T>
void write_dense(const std::filesystem::path& path, const DenseView<T>& array, const WriteOptions& options);

}  // namespace warpsolve::detail
