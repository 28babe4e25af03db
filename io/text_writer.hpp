// Text has the fewest digits that read back exactly. A content refers to the arrays that it was made from.
#pragma once

#include "io/file_content.hpp"
#include "io/file_writer.hpp"

namespace warpsolve::detail {

template <Scalar T>
FileContent market_coordinates(const CsrMatrix<T>& matrix);

template <Scalar T>
FileContent market_array(const DenseView<T>& array);

/// As numpy.loadtxt reads it.
template <Scalar T>
FileContent text_table(const DenseView<T>& array, char delimiter);

}  // namespace warpsolve::detail
