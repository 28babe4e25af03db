#include "apps/cli/advice.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <system_error>

#include "kernels/core/precision.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::cli {
namespace {

std::string how_to_resume(const std::string& output, const SolveOptions& options) {
  if (detail::is_hybrid(options, 1)) return "--damp with a number, and --x0, continue from one such iterate";
  std::error_code error;
  if (output == "-" || !std::filesystem::is_regular_file(output, error)) {
    return "-o FILE keeps the iterate, and --x0 FILE continues from it";
  }
  return fmt::format("--x0 {} continues from this iterate", output);
}

std::string how_to_hurry(const Summary& summary, const SolveOptions& options) {
  if (options.iterations) return "fewer --iterations";
  if (detail::traits_of(options.method).by_subsets)
    return "a fixed count of --iterations, as is usual for this method";
  if (detail::is_hybrid(options, 1) || options.tv > 0) return "a looser --tol";
  if (options.step || options.momentum) return "the faster --step auto --momentum nesterov";
  if (!detail::traits_of(options.method).krylov && !detail::is_proximal(options))
    return "the faster --method auto";
  if (detail::has_noise(options)) return "a larger --noise";
  return summary.precondition == Preconditioner::none ? "--precondition diagonal, or a looser --tol"
                                                      : "a looser --tol";
}

}  // namespace

std::string advice(const Summary& summary, const SolveOptions& options, const std::string& output) {
  // Above 2 the plain method diverges, and above 1 momentum may. Scaled columns have a norm of 1 or more.
  const double norm = summary.precondition == Preconditioner::none ? summary.matrix_norm.value_or(0) : 1;
  if (!summary.has_answer() && options.step && *options.step * norm * norm > 1 &&
      summary.residual_norm > summary.rhs_norm) {
    return "--step auto";
  }
  constexpr const char* any_matrix = "--method lsmr, which suits any matrix";
  // On a singular matrix, continuing from such an x would keep the part of it that has run off.
  const bool at_limit = summary.status == Status::iteration_limit || summary.status == Status::time_limit;
  if (at_limit && detail::traits_of(summary.method).is_square() && summary.residual_norm > summary.rhs_norm)
    return fmt::format("more iterations from the same start, or {}", any_matrix);
  switch (summary.status) {
    case Status::iteration_limit:
      return fmt::format("a larger --max-iterations, or {}; {}", how_to_hurry(summary, options),
                         how_to_resume(output, options));
    case Status::time_limit:
      return fmt::format("a larger --time-limit, or {}; {}", how_to_hurry(summary, options),
                         how_to_resume(output, options));
    case Status::cancelled:
      return how_to_resume(output, options);
    case Status::diverged:
      if (detail::traits_of(summary.method).krylov) return any_matrix;
      if (detail::traits_of(summary.method).by_subsets) return "fewer --subsets";
      return options.step ? "--step auto" : "--momentum 0, or a smaller --step";
    case Status::breakdown:
      if (detail::traits_of(options.method).is_square()) return any_matrix;
      [[fallthrough]];
    case Status::precision_limit:
      return detail::Precision{summary.setup.scalar}.single() ? "--precision double" : "";
    case Status::converged:
    case Status::completed:
    case Status::noise_level:
      break;
  }
  return {};
}

}  // namespace warpsolve::cli
