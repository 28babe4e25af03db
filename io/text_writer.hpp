// Text has the fewest digits that read back exactly. A passage refers to the arrays that it was made from.
#pragma once

#include "io/file_writer.hpp"
#include "io/passage.hpp"

namespace warpsolve::detail {

template <Scalar T>
Passage market_coordinates(const CsrMatrix<T>& matrix);

template <Scalar T>
Passage market_array(const DenseView<T>& array);

/// As numpy.loadtxt reads it.
template <Scalar T>
Passage text_table(const DenseView<T>& array, char delimiter);

}  // namespace warpsolve::detail
