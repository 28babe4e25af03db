#pragma once

#include "io/file_content.hpp"
#include "io/file_writer.hpp"

namespace warpsolve::detail {

/// A .npy file, with one dimension if there is one column. It refers to the array's values.
template <Scalar T>
FileContent npy_array(const DenseView<T>& array, bool fortran_order);

/// As scipy.sparse.save_npz does.
template <Scalar T>
void write_npz(OutputFile& file, const CsrMatrix<T>& matrix, const WriteOptions& options);

}  // namespace warpsolve::detail
