#pragma once

#include "solver/engines/passes/lanczos.hpp"

namespace warpsolve::detail {

/// Of a positive semidefinite matrix, by bisection.
double largest_eigenvalue(const Tridiagonal& matrix);

}  // namespace warpsolve::detail
