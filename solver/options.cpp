#include <cmath>
#include <warpsolve/options.hpp>

#include "kernels/core/errors.hpp"
#include "solver/method_choice.hpp"

namespace warpsolve {

using detail::refuse;

namespace {

/// False for a NaN.
bool is_fraction(double value) { return value >= 0 && value < 1; }

void require_size(double value, const char* name) {
  if (value < 0 || !std::isfinite(value)) refuse("{} is {}; it must be finite and not negative", name, value);
}

void check_combination(const SolveOptions& options) {
  const std::string_view method = to_string(options.method);
  if (options.method != Method::automatic && options.method != Method::landweber) {
    if (options.step || options.momentum)
      refuse("{} takes no step or momentum: leave it out, or use landweber", method);
    if (detail::is_proximal(options)) refuse("{} takes no l1 term, bounds or cones: use landweber", method);
  }
  if (detail::is_square_method(options.method) && (options.damp > 0 || options.weights)) {
    refuse("{} solves A x = b, and takes no damping or weights: use lsmr", method);
  }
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

std::string_view to_string(Method method) {
  switch (method) {
    case Method::automatic:
      return "auto";
    case Method::landweber:
      return "landweber";
    case Method::lsqr:
      return "lsqr";
    case Method::lsmr:
      return "lsmr";
    case Method::cgls:
      return "cgls";
    case Method::cg:
      return "cg";
    case Method::bicgstab:
      return "bicgstab";
  }
  return "unknown";
}

std::string_view to_string(Preconditioner preconditioner) {
  return preconditioner == Preconditioner::diagonal ? "diagonal" : "none";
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
