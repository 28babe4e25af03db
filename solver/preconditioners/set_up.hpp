// Every preconditioner that is made from the matrix's entries.
#pragma once

#include "solver/preconditioners/block_jacobi.hpp"
#include "solver/preconditioners/diagonal.hpp"

namespace warpsolve::detail {

template <class MatrixType>
PreparedPreconditioner set_up_preconditioner(MatrixType& matrix, const PreconditionerRequest& request) {
  if (request.kind == Preconditioner::block) return set_up_block_jacobi(matrix, request);
  if (request.equilibrates) return set_up_equilibrated(matrix, request);
  return request.shape == Shape::any ? set_up_column_scaling(matrix, request)
                                     : set_up_jacobi(matrix, request);
}

}  // namespace warpsolve::detail
