// Which options go together. Each refusal names something that works.
#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

bool is_damped(const SolveOptions& options) {
  return options.damp > 0 || !options.dampings.empty() || options.damp_rule != DampingRule::given;
}

bool has_least_squares_terms(const SolveOptions& options) {
  return is_damped(options) || options.weights || options.smooth > 0;
}

bool names_preconditioner(const SolveOptions& options) {
  const Preconditioner asked = preconditioner_asked_for(options);
  return asked == Preconditioner::diagonal || is_operator(asked);
}

void check_preconditioner(const SolveOptions& options) {
  const Preconditioner asked = preconditioner_asked_for(options);
  const bool is_amg = asked == Preconditioner::amg;
  if (options.block_size && !is_amg && asked != Preconditioner::block && asked != Preconditioner::automatic)
    refuse("a block size goes with the block and amg preconditioners, not with {}", to_string(asked));
  if (options.near_null && !is_amg)
    refuse("near-null vectors go with the amg preconditioner, not with {}", to_string(asked));
  const bool is_least_squares = options.method != Method::automatic && !traits_of(options.method).is_square();
  if (options.near_null && (is_least_squares || has_least_squares_terms(options) || has_noise(options) ||
                            needs_gradient_steps(options))) {
    refuse(
        "near-null vectors are for A x = b under cg, minres, bicgstab or gmres, with no other terms and "
        "no noise level");
  }
}

void check_method(const SolveOptions& options) {
  const MethodTraits& method =
      traits_of(options.restart && options.method == Method::automatic ? Method::gmres : options.method);
  if (method.method != Method::automatic && method.krylov) {
    if (options.step || options.momentum)
      refuse("{} takes no step or momentum: leave it out, or use landweber", method.name);
    if (is_coupled(options)) refuse("{} takes no tv term or prox: use landweber", method.name);
    if (is_proximal(options)) refuse("{} takes no l1 term, bounds or cones: use landweber", method.name);
  }
  if (method.is_square() && options.smooth > 0)
    refuse("{} solves A x = b, and takes no smooth term: use lsmr", method.name);
  if (method.is_square() && has_least_squares_terms(options)) {
    refuse("{} solves A x = b, and takes no damping or weights: use lsmr", method.name);
  }
  if (options.restart && method.method != Method::gmres)
    refuse("{} takes no restart: leave it out, or use gmres", method.name);
  if (is_operator(options.precondition) && (!method.krylov || needs_gradient_steps(options)))
    refuse_operator_for(traits_of(Method::landweber), options.precondition);
  check_preconditioner(options);
  if (!options.cones.empty() && (options.l1 > 0 || options.lower || options.upper)) {
    refuse(
        "cones go with neither l1 nor bounds, though those two go together. A cone of size 1 keeps its "
        "element from being negative");
  }
  if (has_noise(options) && options.iterations && options.damp_rule != DampingRule::discrepancy) {
    refuse("a fixed number of iterations cannot stop at the noise level: set the iteration limit instead");
  }
}

void check_terms(const SolveOptions& options) {
  if ((options.tv > 0 || options.smooth > 0) && options.shape.empty())
    refuse("{} needs the shape of the grid that x lies on", options.tv > 0 ? "tv" : "smooth");
  if (options.tv > 0 && !options.cones.empty()) refuse("cones do not go with tv, though bounds and l1 do");
  if (options.prox &&
      (options.l1 > 0 || options.tv > 0 || options.lower || options.upper || !options.cones.empty())) {
    refuse(
        "a prox stands in place of l1, tv, bounds and cones: apply those inside it. Damping and weights go "
        "with it");
  }
  if (is_coupled(options) && names_preconditioner(options))
    refuse("tv and a prox take no preconditioner: use none. Weights on the rows go with them");
  if (options.prior && !is_damped(options))
    refuse("a prior is what damping pulls towards: give a damping too");
  if (options.damp_factors && !is_damped(options))
    refuse("the damping factors multiply the damping, which is 0: set it to 1");
  if (options.l1_factors && options.l1 == 0) refuse("the l1 factors multiply l1, which is 0: set it to 1");
  if (options.damp > 0 && (!options.dampings.empty() || options.damp_rule != DampingRule::given))
    refuse("a damping is given twice: leave out damp, or the dampings or the rule that chooses one");
  if (options.noise && !options.noises.empty())
    refuse("give one noise level or a list of them, and not both");
  if (has_penalty_rows(options) && has_noise(options) && options.damp_rule == DampingRule::given) {
    refuse(
        "a stop at the noise level does not go with a prior, damping for each element or smooth. Leave it "
        "out, "
        "or with a prior let damp be chosen by discrepancy");
  }
  if (options.damp_rule == DampingRule::discrepancy && !has_noise(options))
    refuse("choosing the damping by discrepancy needs the noise level: give that, or choose by gcv");
  if (options.damp_rule != DampingRule::given) check_hybrid(options);
}

void check_subsets(const SolveOptions& options) {
  const MethodTraits& method = traits_of(options.method);
  if (options.subsets && !options.row_subsets.empty())
    refuse("give the number of subsets or each row's, and not both");
  if (!method.by_subsets) {
    if (options.subsets || !options.row_subsets.empty())
      refuse("subsets are for the methods sirt and mlem: name one");
    return;
  }
  const bool has_own_weights =
      options.weights && (options.method != Method::sirt || !options.weights.is_sirt());
  if (is_damped(options) || has_own_weights || options.smooth > 0 || has_kinks(options) ||
      !options.cones.empty())
    refuse("{} takes bounds, and no other term or weights: landweber takes them all", method.name);
  if (is_operator(preconditioner_asked_for(options)))
    refuse_operator_for(method, preconditioner_asked_for(options));
  if (options.step || options.momentum || names_preconditioner(options))
    refuse("{} takes no step, momentum or preconditioner: use landweber", method.name);
}

}  // namespace

void check_hybrid(const SolveOptions& options) {
  const char* const what =
      options.damp_rule != DampingRule::given ? "choosing the damping" : "a list of dampings for one b";
  if (needs_gradient_steps(options) || !traits_of(options.method).krylov) {
    refuse("{} takes a Krylov method, and so no l1, tv, prox, bounds or cones: give one damping with those",
           what);
  }
  if (options.smooth > 0 || options.damp_factors || names_preconditioner(options)) {
    refuse(
        "{} goes with weights, real and a prior, but not with smooth, damping for each element or a "
        "preconditioner",
        what);
  }
  if (options.start_from_x) refuse("{} takes no start vector: give it as the prior", what);
  if (options.iterate_every) refuse("{} forms no iterates to show", what);
  if (has_noise(options) && options.damp_rule != DampingRule::discrepancy)
    refuse("{} takes no stop at the noise level: leave it out, or choose the damping by discrepancy", what);
}

void check_combination(const SolveOptions& options) {
  check_subsets(options);
  check_method(options);
  check_terms(options);
}

}  // namespace warpsolve::detail
