#pragma once

#include <warpsolve/options.hpp>
#include <warpsolve/summary.hpp>

namespace warpsolve::detail {

/// What the warnings need that a Summary does not hold.
struct Ending {
  bool residual_grew = false;
  bool out_of_range = false;
  bool singular = false;
  bool worse_than_zero = false;
  double safe_step = 0;
  double adjoint_error = 0;
  double least_condition = 0;  ///< From the sizes of the rows, the columns and the damping.
};

/// Puts into words every reason to doubt the summary's x.
void add_warnings(Summary& summary, const SolveOptions& options, const Ending& ending);

}  // namespace warpsolve::detail
