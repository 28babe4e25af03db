// What the sizes of a matrix's rows and columns alone say of its least singular value. A stopping test is
// ruled by the large ones, and can hold before an iteration has met the small ones at all.
#pragma once

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

/// A matrix of rank p has a singular value no larger than the norm of all but its p - 1 largest rows, or
/// columns. These are those norms for the scaled problem, roughly, and 0 for a matrix of zeros.
struct LineScales {
  double rows = 0;
  double columns = 0;
};

/// Overwrites the first lane's vectors.
LineScales measure_line_scales(Engine& engine, int matrix_exponent, bool weighted);

}  // namespace warpsolve::detail
