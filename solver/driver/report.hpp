#pragma once

#include "solver/driver/judge.hpp"

namespace warpsolve::detail {

/// Writes the summary of a system whose x has been stored, but for its set-up, iterations, history and
/// seconds.
void report(const Solve& solve, const Problem& problem, const System& system, const Judge& judge,
            Summary& summary);

}  // namespace warpsolve::detail
