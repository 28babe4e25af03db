// Applying the matrix, or a preconditioner, to a user's vector. The operands have been checked.
#pragma once

#include <warpsolve/options.hpp>

#include "solver/driver/prepared_matrix.hpp"

namespace warpsolve::detail {

void multiply(PreparedMatrix& matrix, Operand<const void> in, Operand<void> out, Direction direction);

/// In the user's units, as the first attempt of a solve with these options would apply it.
void precondition(PreparedMatrix& matrix, Operand<const void> in, Operand<void> out,
                  const SolveOptions& options);

}  // namespace warpsolve::detail
