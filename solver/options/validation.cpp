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

void check_imaging_ranges(const SolveOptions& options) {
  require_size(options.tv, "the tv factor");
  require_size(options.smooth, "the smooth factor");
  if (options.shape.size() > detail::most_axes)
    refuse("the shape has {} axes; it may have from 1 to {}", options.shape.size(), detail::most_axes);
  for (const std::int64_t extent : options.shape) {
    if (extent < 1) refuse("the shape has an axis of {}; each must be 1 or more", extent);
  }
  for (const double damp : options.dampings) require_size(damp, "one of the dampings");
  for (const double noise : options.noises) require_size(noise, "one of the noise levels");
  if (options.subsets && (*options.subsets < 1 || *options.subsets > detail::most_subsets))
    refuse("the number of subsets is {}; it must be from 1 to {}", *options.subsets, detail::most_subsets);
  if (options.iterate_every && *options.iterate_every < 1)
    refuse("the iterate is to be shown every {} iterations; that must be 1 or more", *options.iterate_every);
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

std::string_view to_string(DampingRule rule) {
  return rule == DampingRule::given ? "given" : rule == DampingRule::gcv ? "gcv" : "discrepancy";
}

void detail::refuse_operator_for(const MethodTraits& method, Preconditioner preconditioner) {
  refuse("{} takes no {} preconditioner, which needs a Krylov method: use {}", method.name,
         to_string(preconditioner), method.by_subsets ? "none" : "diagonal or none");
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

void detail::check_ranges(const SolveOptions& options) {
  if (options.tolerance && !is_fraction(*options.tolerance)) {
    refuse("the tolerance is {}; it is relative, and must be at least 0 and below 1", *options.tolerance);
  }
  if (options.max_iterations < 0)
    refuse("the iteration limit is {}; it must not be negative", options.max_iterations);
  if (options.iterations && *options.iterations < 0)
    refuse("the number of iterations is {}; it must not be negative", *options.iterations);
  if (options.time_limit && !(*options.time_limit >= 0))
    refuse("the time limit is {}; it must be 0 seconds or more", *options.time_limit);
  if (options.step && (*options.step <= 0 || !std::isfinite(*options.step)))
    refuse("the step is {}; it must be positive and finite", *options.step);
  if (options.momentum && !is_fraction(*options.momentum)) {
    refuse("the momentum is {}; it must be at least 0 and below 1", *options.momentum);
  }
  if (options.restart && (*options.restart < 1 || *options.restart > longest_restart))
    refuse("the restart is {}; it must be from 1 to {}", *options.restart, longest_restart);
  if (options.block_size && (*options.block_size < 1 || *options.block_size > largest_block))
    refuse("the block size is {}; it must be from 1 to {}", *options.block_size, largest_block);
  require_size(options.damp, "the damping");
  require_size(options.l1, "the l1 factor");
  require_size(options.noise.value_or(0), "the noise level");
  const double least = options.lower.value().value_or(-infinity);
  const double most = options.upper.value().value_or(infinity);
  if (!leave_room(least, most)) refuse("the bounds are {} and {}, which no number lies within", least, most);
  check_imaging_ranges(options);
}

void SolveOptions::validate() const {
  detail::check_ranges(*this);
  detail::check_combination(*this);
}

}  // namespace warpsolve
