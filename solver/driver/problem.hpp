// What all the systems of one attempt share: the options, loaded into the context and scaled, with the
// preconditioner and the norms that the method needs.
#pragma once

#include <memory>
#include <warpsolve/summary.hpp>

#include "solver/driver/prepared_matrix.hpp"
#include "solver/driver/strategy.hpp"

namespace warpsolve::detail {

class Problem {
 public:
  Problem(PreparedMatrix& prepared, Workspace& memory, const SolveOptions& given, const Attempt& chosen,
          double most_factor_seconds = infinity);

  /// Probes the matrix for the members below that need it, unless they are known.
  void find_norms();
  /// |A|^2 from below, with weights and damping as rows; and the same with the columns scaled, if they are,
  /// which damping can make up to twice too large.
  [[nodiscard]] double squared_norm() const;
  [[nodiscard]] double squared_norm_with_scaling() const;
  /// The former, which for a large matrix may come from a few sweeps, and be a fifth too low.
  [[nodiscard]] double squared_norm(bool may_be_brief) const;
  /// The latter, had these scales of the columns been applied.
  [[nodiscard]] double squared_norm_under(KeptScales& kept) const;
  /// Takes note of a solve that found it too small.
  void raise_squared_norm(double squared) const;

  [[nodiscard]] std::shared_ptr<KeptScales> scales_of(Sides wanted) const;
  [[nodiscard]] NullSpace& null_space() const { return matrix.null_space(weights); }
  [[nodiscard]] int centre() const { return applied ? applied->centre : 0; }
  [[nodiscard]] bool scales_columns() const { return operands.arrays.scaling != nullptr; }
  /// The method then watches |R r| in place of |r|.
  [[nodiscard]] bool scales_rows() const { return applied && applied->rows.values.data() != nullptr; }
  [[nodiscard]] bool is_preconditioned() const {
    return attempt.precondition != Preconditioner::none || applied;
  }
  /// Its preconditioner or scales may lead x along the null space.
  [[nodiscard]] bool is_tilted() const {
    return (attempt.precondition != Preconditioner::none && !attempt.keeps_norm) || scales_columns() ||
           operands.recipe.jacobi;
  }
  /// A user's operator may be dear, so a Krylov method learns its norm on the way.
  [[nodiscard]] bool has_rough_norm() const { return matrix.facts().matrix_free && method.krylov; }
  /// A fixed count and a noise level are both meant to stop short of the solution.
  [[nodiscard]] bool runs_to_tolerance() const { return !options.iterations && !options.noise; }
  [[nodiscard]] double tolerance() const { return options.tolerance.value_or(default_tolerance()); }
  [[nodiscard]] double default_tolerance() const;
  /// Sizing an operator takes products, of which a named method promises few.
  [[nodiscard]] bool may_find_scales() const {
    return runs_to_tolerance() && (!matrix.facts().matrix_free || options.method == Method::automatic);
  }
  /// Landweber's, before it has adapted. It is the iteration's, and not the user's.
  [[nodiscard]] double first_step() const;
  /// The user's step is the iteration's times 2 to this power.
  [[nodiscard]] int step_exponent() const { return scales_columns() ? 0 : -2 * exponents.matrix_norm(); }
  [[nodiscard]] SolutionKind solution() const;
  [[nodiscard]] SystemNeeds needs() const;

  PreparedMatrix& matrix;
  Workspace& workspace;
  const SolveOptions& options;
  Attempt attempt;
  const MethodTraits& method;
  LoadedConstraints constraints;
  LoadedWeights weights;
  Exponents exponents;  ///< But for that of b.
  double damp = 0;
  Sides sides;                          ///< Those that the stopping test scales.
  std::shared_ptr<KeptScales> scales;   ///< Of those sides. Null with no entries, or no tolerance to run to.
  std::shared_ptr<KeptScales> applied;  ///< What the attempt equilibrates by. Null if it is even.
  double precondition_seconds = 0;
  std::shared_ptr<KeptPreconditioner> preconditioner;
  inverse::Inverse inverse;  ///< Empty unless the attempt asks for it, and it was not declined.
  std::shared_ptr<Operator> prox;
  Operands<void> operands;  ///< But for each system's own memory.

  /// The first two norms above, or 0 if the solve needs none.
  double matrix_squared = 0;
  double scaled_squared = 0;
  double adjoint_error = 0;

 private:
  void equilibrate();
  void prepare_prox();
  void prepare_inverse(double most_seconds);
  [[nodiscard]] PreconditionerRequest request() const;
};

/// The recipe that these choices make for a matrix of that shape.
Recipe recipe_for(std::int64_t rows, std::int64_t cols, const SolveOptions& options, const Attempt& attempt);

}  // namespace warpsolve::detail
