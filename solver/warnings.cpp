#include "solver/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "solver/method_choice.hpp"
#include "solver/precision.hpp"

namespace warpsolve::detail {
namespace {

/// Each member gives one warning, or an empty string.
struct Doubts {
  const Summary& summary;
  const SolveOptions& options;
  const Ending& ending;
  double matrix_norm = summary.matrix_norm.value_or(0);
  double residual = std::hypot(summary.residual_norm, options.damp* summary.solution_norm);
  bool single = Precision{summary.setup.scalar}.single();
  bool by_normal_residual = summary.stopped_by == StoppingTest::normal_residual;

  [[nodiscard]] std::string reached() const {
    if (summary.rhs_norm == 0) return fmt::format("|r| = {:.3g}", summary.residual_norm);
    return fmt::format("|r|/|b| = {:.3g}", summary.residual_norm / summary.rhs_norm);
  }

  [[nodiscard]] std::string step_advice() const {
    // Rounded to three digits, the margin still leaves it safe.
    return fmt::format("|A| is about {:.4g}, so {}a step of {:.3g} is safe and {:.3g} was used", matrix_norm,
                       options.precondition == Preconditioner::none ? "" : "with the preconditioner ",
                       ending.safe_step, summary.step.value_or(0));
  }

  [[nodiscard]] std::string rounding() const {
    const double ratio = by_normal_residual ? summary.normal_residual_norm / matrix_norm / residual
                                            : residual / summary.rhs_norm;
    return fmt::format("rounding stopped progress at {}{}, {} the tolerance {:.3g}{}", reached(),
                       by_normal_residual ? fmt::format(" and |A^H r|/(|A||r|) = {:.3g}", ratio) : "",
                       ratio > summary.tolerance ? "short of" : "too near its noise to confirm",
                       summary.tolerance, single ? "; double precision would go further" : "");
  }

  [[nodiscard]] std::string failure(const char* what) const {
    std::string cause;
    if (!std::isfinite(summary.residual_norm + summary.normal_residual_norm)) {
      cause = "a product gave a NaN or an infinity";
    } else if (ending.worse_than_zero) {
      cause = "x is so large that rounding swamps b, and zero would be a better start";
    } else if (summary.method == Method::cg) {
      cause = "the matrix is indefinite, or singular in this precision; lsmr takes any matrix";
    } else if (summary.method == Method::bicgstab) {
      cause = "it can on any matrix, and lsmr does not";
    } else {
      cause = "its products are too inexact for it to go on";
    }
    return fmt::format("{} {} at iteration {}, at {}: {}", to_string(summary.method), what,
                       summary.iterations, reached(), cause);
  }

  [[nodiscard]] std::string status() const {
    switch (summary.status) {
      case Status::precision_limit:
        return rounding();
      case Status::iteration_limit:
        return fmt::format("not converged after {} iterations, at {}", summary.iterations, reached());
      case Status::time_limit:
        return fmt::format("out of time after {} iterations, at {}", summary.iterations, reached());
      case Status::diverged:
        // A step that was safe cannot be why.
        return summary.step && (*summary.step > ending.safe_step || std::isfinite(summary.residual_norm))
                   ? fmt::format("diverged at iteration {}: {}", summary.iterations, step_advice())
                   : failure("diverged");
      case Status::breakdown:
        if (!ending.out_of_range) return failure("broke down");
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

  /// If A (x + d) = b, then |r|^2 = d^H A^H r, which is at most |d| |A^H r|.
  [[nodiscard]] std::string proven_distance() const {
    if (summary.stopped_by != StoppingTest::residual || is_proximal(options)) return {};
    const double distance = residual / summary.normal_residual_norm * (residual / summary.solution_norm);
    if (options.damp > 0 || !std::isfinite(distance) || distance < std::max(1e-3, 10 * summary.tolerance))
      return {};
    return fmt::format(
        "the residual is small, but the system is ill-conditioned: x is at least {:.2g}% from any exact "
        "solution",
        100 * distance);
  }

  /// The error is at most |r| / sigma where the system is consistent, and |A^H r| / sigma^2 in any case.
  [[nodiscard]] std::string possible_distance() const {
    if (!summary.stopped_by || !summary.condition_estimate) return {};
    const double condition = *summary.condition_estimate;
    const bool of_a_itself =
        options.precondition == Preconditioner::none || summary.method == Method::bicgstab;
    const double image = of_a_itself ? matrix_norm * summary.solution_norm : summary.rhs_norm;
    const double distance = by_normal_residual
                                ? condition * condition * (summary.normal_residual_norm / matrix_norm) / image
                                : condition * residual / image;
    if (!(distance >= std::max(1e-2, 10 * summary.tolerance))) return {};
    return fmt::format(
        "the system is ill-conditioned: with a condition number of {:.2g} or more, x may be {} the solution",
        condition, distance < 1 ? fmt::format("{:.2g}% from", 100 * distance) : "far from");
  }

  /// The same bound, for a condition number that the iteration may not have noticed.
  [[nodiscard]] std::string uneven_scales() const {
    // The figure is rough, so only a large one counts.
    const double condition = ending.least_condition;
    if (!summary.stopped_by || condition < 1e3) return {};
    const double by_gradient = condition * (summary.normal_residual_norm / matrix_norm);
    const double distance = condition *
                            std::fmin(by_gradient, is_proximal(options) ? by_gradient : residual) /
                            (matrix_norm * summary.solution_norm);
    if (!(distance >= std::max(1e-2, 10 * summary.tolerance))) return {};
    return fmt::format(
        "the rows, columns{} differ so much in scale that the stopping test hardly sees the smallest, and x "
        "may "
        "be {} the solution: rescale them, or use {}",
        options.damp > 0 ? ", weights or damping" : " or weights",
        distance < 0.9 ? fmt::format("{:.2g}% from", 100 * distance) : "far from",
        single ? "double precision" : "a smaller tolerance");
  }

  [[nodiscard]] std::string distance() const {
    if (std::string proven = proven_distance(); !proven.empty()) return proven;
    if (std::string possible = possible_distance(); !possible.empty()) return possible;
    return uneven_scales();
  }

  [[nodiscard]] std::string singularity() const {
    if (!ending.singular || !summary.has_answer()) return {};
    return fmt::format(
        "the matrix looks singular in this precision, where {} can give any x: lsmr gives the least-norm one",
        to_string(summary.method));
  }

  [[nodiscard]] std::string growth() const {
    if (!ending.residual_grew || summary.status == Status::diverged) return {};
    return fmt::format("the residual is larger than at the start{}",
                       options.step ? ": " + step_advice() : "");
  }

  [[nodiscard]] std::string inconsistency() const {
    if (!by_normal_residual || summary.setup.rows > summary.setup.cols || options.damp > 0 ||
        is_proximal(options))
      return {};
    return fmt::format(
        "the residual has stopped falling, but x does not solve A x = b ({}): the system is inconsistent, or "
        "too ill-conditioned for this precision",
        reached());
  }

  [[nodiscard]] std::string missed_noise() const {
    if (!options.noise || !summary.stopped_by) return {};
    return fmt::format(
        "|r| ended at {:.4g}, above the noise level {:.4g}, so nothing stopped x from fitting the noise: "
        "check that level",
        summary.residual_norm, *options.noise);
  }

  [[nodiscard]] std::string wrong_adjoint() const {
    if (ending.adjoint_error <= 1e-3) return {};
    return fmt::format(
        "the operator's adjoint does not belong to its forward product (they differ by {:.2g}), so x may be "
        "wrong whatever the status",
        ending.adjoint_error);
  }
};

}  // namespace

void add_warnings(Summary& summary, const SolveOptions& options, const Ending& ending) {
  const Doubts doubts{summary, options, ending};
  for (const std::string& text :
       {doubts.wrong_adjoint(), doubts.status(), doubts.distance(), doubts.singularity(), doubts.growth(),
        doubts.inconsistency(), doubts.missed_noise()}) {
    if (!text.empty()) summary.warnings.push_back(text);
  }
}

}  // namespace warpsolve::detail
