#pragma once

#include <warpsolve/options.hpp>
#include <warpsolve/summary.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

/// Drives one solve from the host: queues batches of iterations, and decides the status between them.
Summary solve(Engine& engine, const Setup& setup, const void* b, void* x, const SolveOptions& options);

}  // namespace warpsolve::detail
