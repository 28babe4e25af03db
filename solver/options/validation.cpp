#include <cmath>
#include <warpsolve/options.hpp>

#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"
#include "solver/preconditioners/preconditioner.hpp"

namespace warpsolve {

using detail::refuse;

namespace {

/// False for a NaN.
bool is_fraction(double value) { return value >= 0 && value < 1; }

void require_size(double value, const char* name) {
  if (value < 0 || !std::isfinite(value)) refuse("{} is {}; it must be finite and not negative", name, value);
}

void check_preconditioner(const SolveOptions& options) {
  const Preconditioner asked = detail::preconditioner_asked_for(options);
  const bool is_amg = asked == Preconditioner::amg;
  if (options.block_size && !is_amg && asked != Preconditioner::block && asked != Preconditioner::automatic)
    refuse("a block size goes with the block and amg preconditioners, not with {}", to_string(asked));
  if (options.near_null && !is_amg)
    refuse("near-null vectors go with the amg preconditioner, not with {}", to_string(asked));
  const bool is_least_squares =
      options.method != Method::automatic && !detail::traits_of(options.method).is_square();
  if (options.near_null && (is_least_squares || options.damp > 0 || options.weights || options.noise ||
                            detail::needs_gradient_steps(options))) {
    refuse(
        "near-null vectors are for A x = b under cg, minres, bicgstab or gmres, with no other terms and "
        "no noise level");
  }
}

void check_combination(const SolveOptions& options) {
  const detail::MethodTraits& method = detail::traits_of(
      options.restart && options.method == Method::automatic ? Method::gmres : options.method);
  if (method.method != Method::automatic && method.krylov) {
    if (options.step || options.momentum)
      refuse("{} takes no step or momentum: leave it out, or use landweber", method.name);
    if (detail::is_proximal(options))
      refuse("{} takes no l1 term, bounds or cones: use landweber", method.name);
  }
  if (method.is_square() && (options.damp > 0 || options.weights)) {
    refuse("{} solves A x = b, and takes no damping or weights: use lsmr", method.name);
  }
  if (options.restart && method.method != Method::gmres)
    refuse("{} takes no restart: leave it out, or use gmres", method.name);
  if (detail::is_operator(options.precondition) && (!method.krylov || detail::needs_gradient_steps(options)))
    detail::refuse_operator_for(detail::traits_of(Method::landweber), options.precondition);
  check_preconditioner(options);
  if (!options.cones.empty() && (options.l1 > 0 || options.lower || options.upper)) {
    refuse(
        "cones go with neither l1 nor bounds, though those two go together. A cone of size 1 keeps its "
        "element from being negative");
  }
  if (options.noise && options.iterations) {
    refuse("a fixed number of iterations cannot stop at the noise level: set the iteration limit instead");
  }
}

}  // namespace

std::string_view to_string(Backend backend) {
  switch (backend) {
    case Backend::automatic:
      return "auto";
    case Backend::cpu:
      return "cpu";
    case Backend::cusparse:
      return "cusparse";
    case Backend::cuda:
      return "cuda";
  }
  return "unknown";
}

std::string_view to_string(Method method) { return detail::traits_of(method).name; }

std::string_view to_string(Preconditioner preconditioner) {
  switch (preconditioner) {
    case Preconditioner::diagonal:
      return "diagonal";
    case Preconditioner::block:
      return "block";
    case Preconditioner::amg:
      return "amg";
    case Preconditioner::ilu:
      return "ilu";
    case Preconditioner::user:
      return "user";
    case Preconditioner::automatic:
      return "auto";
    case Preconditioner::none:
    case Preconditioner::unspecified:
      break;
  }
  return "none";
}

std::string_view to_string(SolutionKind solution) {
  return solution == SolutionKind::any ? "any" : "least-norm";
}

void detail::refuse_operator_for(const MethodTraits& method, Preconditioner preconditioner) {
  refuse("{} takes no {} preconditioner, which needs a Krylov method: use diagonal or none", method.name,
         to_string(preconditioner));
}

void SolverOptions::validate() const {
  constexpr int most_threads = 1024;
  if (threads < 0 || threads > most_threads) {
    refuse("the number of threads is {}; it must be from 1 to {}, or 0 for all cores", threads, most_threads);
  }
  if (device && *device < 0) refuse("the device number is {}; it must not be negative", *device);
  if (backend == Backend::cpu && (device || stream))
    refuse("the cpu back end takes no CUDA device or stream");
  if (expected_iterations && *expected_iterations < 0) {
    refuse("the expected number of iterations is {}; it must not be negative", *expected_iterations);
  }
}

void SolveOptions::validate() const {
  if (tolerance && !is_fraction(*tolerance)) {
    refuse("the tolerance is {}; it is relative, and must be at least 0 and below 1", *tolerance);
  }
  if (max_iterations < 0) refuse("the iteration limit is {}; it must not be negative", max_iterations);
  if (iterations && *iterations < 0)
    refuse("the number of iterations is {}; it must not be negative", *iterations);
  if (time_limit && !(*time_limit >= 0))
    refuse("the time limit is {}; it must be 0 seconds or more", *time_limit);
  if (step && (*step <= 0 || !std::isfinite(*step)))
    refuse("the step is {}; it must be positive and finite", *step);
  if (momentum && !is_fraction(*momentum)) {
    refuse("the momentum is {}; it must be at least 0 and below 1", *momentum);
  }
  if (restart && (*restart < 1 || *restart > detail::longest_restart))
    refuse("the restart is {}; it must be from 1 to {}", *restart, detail::longest_restart);
  if (block_size && (*block_size < 1 || *block_size > detail::largest_block))
    refuse("the block size is {}; it must be from 1 to {}", *block_size, detail::largest_block);
  require_size(damp, "the damping");
  require_size(l1, "the l1 factor");
  require_size(noise.value_or(0), "the noise level");
  const double least = lower.value().value_or(-detail::infinity);
  const double most = upper.value().value_or(detail::infinity);
  if (!detail::leave_room(least, most))
    refuse("the bounds are {} and {}, which no number lies within", least, most);
  check_combination(*this);
}

}  // namespace warpsolve
