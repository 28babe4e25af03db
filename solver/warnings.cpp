#include "solver/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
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

std::string about_rounding(const Summary& summary) {
  const bool normal = summary.stopped_by == StoppingTest::normal_residual;
  const double ratio =
      normal ? summary.normal_residual_norm / summary.matrix_norm.value_or(0) / summary.residual_norm
             : summary.residual_norm / summary.rhs_norm;
  return fmt::format("rounding stopped progress at {}{}, {} the tolerance {:.3g}", reached(summary),
                     normal ? fmt::format(" and |A^H r|/(|A||r|) = {:.3g}", ratio) : "",
                     ratio > summary.tolerance ? "short of" : "too near its noise to confirm",
                     summary.tolerance);
}

/// If A (x + d) = b, then |r|^2 = d^H A^H r, which is at most |d| |A^H r|.
std::string about_conditioning(const Summary& summary) {
  if (summary.stopped_by != StoppingTest::residual) return {};
  const double distance =
      summary.residual_norm / summary.normal_residual_norm * (summary.residual_norm / summary.solution_norm);
  if (!std::isfinite(distance) || distance < std::max(1e-3, 10 * summary.tolerance)) return {};
  return fmt::format(
      "the residual is small, but the system is ill-conditioned: x is at least {:.2g}% from any exact "
      "solution",
      100 * distance);
}

std::string about_status(const Summary& summary) {
  const bool single = is_single(summary.setup.scalar);
  switch (summary.status) {
    case Status::precision_limit:
      return about_rounding(summary) + (single ? "; double precision would go further" : "");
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
    case Status::noise_level:
    case Status::cancelled:
      break;
  }
  return {};
}

}  // namespace

void add_warnings(Summary& summary, const SolveOptions& options, bool residual_grew) {
  if (std::string text = about_status(summary); !text.empty()) summary.warnings.push_back(std::move(text));
  if (std::string text = about_conditioning(summary); !text.empty())
    summary.warnings.push_back(std::move(text));
  if (residual_grew && summary.status != Status::diverged) {
    summary.warnings.push_back(fmt::format("the residual is larger than at the start{}",
                                           options.step ? ": " + step_advice(summary) : ""));
  }
  if (summary.stopped_by == StoppingTest::normal_residual && summary.setup.rows <= summary.setup.cols) {
    summary.warnings.push_back(
        fmt::format("the residual has stopped falling, but x does not solve A x = b ({}): the system is "
                    "inconsistent, or too "
                    "ill-conditioned for this precision",
                    reached(summary)));
  }
}

}  // namespace warpsolve::detail
