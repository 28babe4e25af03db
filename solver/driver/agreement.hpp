#pragma once

#include <warpsolve/options.hpp>

#include "solver/driver/operand_checks.hpp"

namespace warpsolve::detail {

/// Ranks with different options or starts would stop at different iterations, and wait for each other for
/// ever. Arrays on a device are not compared.
void require_same_problem(Engine& engine, const Systems& systems, Memory x_memory,
                          const SolveOptions& options, std::size_t scalar_bytes);

}  // namespace warpsolve::detail
