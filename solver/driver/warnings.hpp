#pragma once

#include <warpsolve/options.hpp>
#include <warpsolve/summary.hpp>

#include "solver/driver/doubts.hpp"

namespace warpsolve::detail {

/// What the warnings need that a Summary does not hold.
struct Ending {
  Accuracy accuracy{};
  bool residual_grew = false;
  bool out_of_range = false;
  bool singular = false;
  bool inconsistent = false;
  bool ill_posed = false;
  bool worse_than_zero = false;
  bool not_finite = false;
  bool uneven = false;  ///< The method ran on a badly scaled matrix as it is.
  double safe_step = 0;
  bool has_strayed = false;  ///< An earlier attempt had a solution, but not the least-norm one.
  double adjoint_error = 0;
  double noise = 0;     ///< This system's own.
  double coverage = 1;  ///< The share of the columns that a subset meets.
  bool has_penalty_rows = false;
  bool has_settled = false;  ///< Short of the limit.
};

/// Puts into words every reason to doubt the summary's x.
void add_warnings(Summary& summary, const SolveOptions& options, const Ending& ending);

}  // namespace warpsolve::detail
