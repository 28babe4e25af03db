#pragma once

#include <warpsolve/options.hpp>
#include <warpsolve/summary.hpp>

namespace warpsolve::detail {

/// Puts into words what a finished summary's numbers say. `residual_grew` compares the end with the start.
void add_warnings(Summary& summary, const SolveOptions& options, bool residual_grew);

}  // namespace warpsolve::detail
