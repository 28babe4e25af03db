#pragma once

#include <span>
#include <warpsolve/options.hpp>
#include <warpsolve/summary.hpp>

#include "kernels/core/stopwatch.hpp"
#include "solver/driver/operand_checks.hpp"
#include "solver/driver/prepared_matrix.hpp"
#include "solver/driver/strategy.hpp"

namespace warpsolve::detail {

/// One call of solve: what it was given, and what it has found so far for each column of b.
struct Solve {
  PreparedMatrix& matrix;
  Workspace& workspace;
  const Setup& setup;
  const SolveOptions& options;
  const Stopwatch& clock;
  const Systems& systems;
  std::span<Summary> summaries;
  /// It serves another solve's doubts, so has none of its own, and stops on the scaled test alone.
  bool is_probe = false;
};

/// What the strategy needs to know for these options.
MatrixFacts facts_for(PreparedMatrix& matrix, const SolveOptions& options);

/// Takes each system through the strategy's attempts, and writes a summary for each.
void solve_systems(const Solve& solve);
/// The same for a caller rather than a probe: what earlier solves found cannot change a deterministic one.
void solve_afresh(const Solve& solve);
void solve(PreparedMatrix& matrix, const Setup& setup, const Systems& systems, const SolveOptions& options,
           std::span<Summary> summaries);

}  // namespace warpsolve::detail
