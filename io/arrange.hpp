// From a file's entries to the matrix or vector that they stand for.
#pragma once

#include <warpsolve/csr.hpp>

#include "io/entries.hpp"

namespace warpsolve::detail {

/// Mirrored, sorted and summed in the file's order. Refuses a sum that overflows.
template <Scalar T>
CsrMatrix<T> arrange_matrix(Entries<T> entries, const FileHeader& header, ThreadPool& pool);

/// The same as a dense array, column after column.
template <Scalar T>
std::vector<T> arrange_columns(Entries<T> entries, const FileHeader& header, ThreadPool& pool);

}  // namespace warpsolve::detail
