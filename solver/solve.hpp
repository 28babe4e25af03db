#pragma once

#include <span>
#include <warpsolve/options.hpp>
#include <warpsolve/summary.hpp>

#include "solver/operand_checks.hpp"
#include "solver/prepared_matrix.hpp"

namespace warpsolve::detail {

/// Chooses the method, takes the systems a group at a time, and writes a summary for each.
void solve(PreparedMatrix& matrix, const Setup& setup, const Systems& systems, const SolveOptions& options,
           std::span<Summary> summaries);

}  // namespace warpsolve::detail
