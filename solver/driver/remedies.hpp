// Whether an attempt that is slow should hand over to one of its remedies now.
#pragma once

#include <optional>

#include "solver/driver/solve.hpp"

namespace warpsolve::detail {

/// Of the attempt, in its own iterations.
struct Outlook {
  double taken = 0;
  double left = 0;  ///< At its present pace.
  bool repays_multigrid = false;
  bool will_run_out = false;
};

/// The first that should finish sooner, and that the matrix suits. It has then been set up.
std::optional<Remedy> prepare_remedy(const Solve& solve, const Attempt& slow, const Outlook& outlook);

/// Sets up what the attempt needs, unless the matrix is declined.
bool prepare_inverse(const Solve& solve, const Attempt& attempt, double most_seconds = infinity);

}  // namespace warpsolve::detail
