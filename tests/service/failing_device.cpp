// The linker sends every solve through here. One of 719 iterations fails as CUDA's error 719 would.
#include <warpsolve/error.hpp>

#include "solver/driver/solve.hpp"

namespace warpsolve::detail {

decltype(solve) real_solve asm("__real_" SOLVE_SYMBOL);
decltype(solve) failing_solve asm("__wrap_" SOLVE_SYMBOL);

void failing_solve(PreparedMatrix& matrix, const Setup& setup, const Systems& systems,
                   const SolveOptions& options, std::span<Summary> summaries) {
  if (options.iterations == 719) {
    throw Error(ErrorKind::device, "CUDA failed while running kernels: unspecified launch failure");
  }
  real_solve(matrix, setup, systems, options, summaries);
}

}  // namespace warpsolve::detail
