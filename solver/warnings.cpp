#include "solver/warnings.hpp"

#include <fmt/core.h>

#include <string>

#include "solver/matrix_norm.hpp"

namespace warpsolve::detail {
namespace {

std::string reached(const Summary& summary) {
  if (summary.rhs_norm == 0) return fmt::format("|r| = {:.3g}", summary.residual_norm);
  return fmt::format("|r|/|b| = {:.3g}", summary.residual_norm / summary.rhs_norm);
}

std::string step_advice(const Summary& summary) {
  const double norm = summary.matrix_norm.value_or(0);
  // Rounded to three digits, the margin still leaves it safe.
  return fmt::format("|A| is about {:.4g}, so a step of {:.3g} is safe and {:.3g} was used", norm,
                     1 / (step_margin * norm * norm), summary.step.value_or(0));
}

std::string about_status(const Summary& summary) {
  const bool single = is_single(summary.setup.scalar);
  switch (summary.status) {
    case Status::precision_limit:
      return fmt::format("rounding stopped progress at {}, {} the tolerance {:.3g}{}", reached(summary),
                         summary.residual_norm > summary.tolerance * summary.rhs_norm
                             ? "short of"
                             : "too near its noise to confirm",
                         summary.tolerance, single ? "; double precision would go further" : "");
    case Status::iteration_limit:
      return fmt::format("not converged after {} iterations, at {}", summary.iterations, reached(summary));
    case Status::time_limit:
      return fmt::format("out of time after {} iterations, at {}", summary.iterations, reached(summary));
    case Status::diverged:
      return fmt::format("diverged at iteration {}: {}", summary.iterations, step_advice(summary));
    case Status::breakdown:
      return fmt::format("the solution is beyond the range of {}: rescale A or b{}",
                         to_string(summary.setup.scalar), single ? ", or use double precision" : "");
    case Status::converged:
    case Status::completed:
    case Status::cancelled:
      break;
  }
  return {};
}

}  // namespace

void add_warnings(Summary& summary, const SolveOptions& options, bool residual_grew) {
  if (std::string text = about_status(summary); !text.empty()) summary.warnings.push_back(std::move(text));
  if (residual_grew && summary.status != Status::diverged) {
    summary.warnings.push_back(fmt::format("the residual is larger than at the start{}",
                                           options.step ? ": " + step_advice(summary) : ""));
  }
  if (summary.stopped_by == StoppingTest::normal_residual && summary.setup.rows <= summary.setup.cols) {
    summary.warnings.push_back(fmt::format(
        "x minimises the residual but does not solve A x = b ({}): the system is inconsistent, or too "
        "ill-conditioned for this precision",
        reached(summary)));
  }
}

}  // namespace warpsolve::detail
