#include "solver/method_choice.hpp"

#include "kernels/core/errors.hpp"
#include "solver/prepared_matrix.hpp"

namespace warpsolve::detail {

void require_splittable(Method method) {
  if (!is_square_method(method)) return;
  refuse("{} does not run over MPI, which splits the rows but not x: use lsmr", to_string(method));
}

Method choose_method(PreparedMatrix& matrix, const SolveOptions& options) {
  const ExecutorFacts& facts = matrix.engine().facts();
  const bool square = facts.rows == facts.cols && !facts.ranks->split;
  const double epsilon = matrix.precision().epsilon();
  if (facts.ranks->split) require_splittable(options.method);
  if (is_square_method(options.method) && !square) {
    refuse("{} needs a square matrix, and this one is {} x {}: use lsmr", to_string(options.method),
           facts.rows, facts.cols);
  }
  // Generous, since a Hermitian matrix may have been saved with few digits.
  if (options.method == Method::cg && matrix.asymmetry() > 1e-4) {
    refuse("cg needs a {} matrix, and this one is not: use bicgstab or lsmr",
           matrix.precision().complex() ? "Hermitian" : "symmetric");
  }
  if (options.method != Method::automatic) return options.method;
  if (options.step || options.momentum || options.iterations || is_proximal(options))
    return Method::landweber;
  // Its residual falls fastest, and its early iterates are smooth.
  if (options.noise) return Method::lsqr;
  if (!square || options.damp > 0 || options.weights) return Method::lsmr;
  return matrix.asymmetry() <= 100 * epsilon ? Method::cg : Method::bicgstab;
}

}  // namespace warpsolve::detail
