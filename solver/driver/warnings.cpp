#include "solver/driver/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "kernels/core/precision.hpp"
#include "solver/options/spelling.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

/// The members that add_warnings() names each give one warning, or an empty string.
struct Warnings {
  const Summary& summary;
  const SolveOptions& options;
  const Ending& ending;
  const MethodTraits& method = traits_of(summary.method);
  double matrix_norm = summary.matrix_norm.value_or(0);
  double residual = std::hypot(summary.residual_norm, options.damp* summary.solution_norm);
  bool single = Precision{summary.setup.scalar}.single();
  bool by_normal_residual = summary.stopped_by == StoppingTest::normal_residual;

  [[nodiscard]] std::string option(std::string_view name, std::string_view value = {}) const {
    return spell(options.spelling, name, value);
  }
  [[nodiscard]] std::string double_precision() const {
    return options.spelling == Spelling::flag ? option("precision", "double") : "double precision";
  }
  [[nodiscard]] std::string reached() const {
    if (summary.rhs_norm == 0) return fmt::format("|r| = {:.3g}", summary.residual_norm);
    return fmt::format("|r|/|b| = {:.3g}{}", summary.residual_norm / summary.rhs_norm,
                       ending.has_penalty_rows ? " with the terms as rows" : "");
  }

  [[nodiscard]] std::string step_advice() const {
    // Rounded to three digits, the margin still leaves it safe.
    return fmt::format(
        "|A| is about {:.4g}, so {}a step of {:.3g} is safe and {:.3g} was used{}", matrix_norm,
        summary.precondition == Preconditioner::none ? "" : "with the preconditioner ", ending.safe_step,
        summary.step.value_or(0), options.step ? fmt::format(". Leave out {}", option("step")) : "");
  }
  [[nodiscard]] std::string scaling_advice() const {
    const bool is_named = options.method != Method::automatic || options.precondition == Preconditioner::none;
    if (!ending.uneven || !is_named) return {};
    return fmt::format("the rows or columns differ widely in scale, which {} with {} makes up for",
                       option("method", "auto"), option("precondition", "auto"));
  }
  [[nodiscard]] std::string noise_advice() const {
    if (options.noise || options.damp > 0 || has_kinks(options) || ending.has_penalty_rows) return {};
    return fmt::format(". If b holds noise, fitting it ruins x: give {} or {}", option("noise"),
                       option(method.by_subsets ? "iterations" : "damp"));
  }

  [[nodiscard]] std::string rounding() const {
    const double ratio =
        std::fmax(0.0, by_normal_residual ? summary.normal_residual_norm / matrix_norm / residual
                                          : residual / summary.rhs_norm);
    return fmt::format(
        "rounding stopped progress at {}{}, {} the tolerance {:.3g}: accept that with a larger {}{}",
        reached(), by_normal_residual ? fmt::format(" and |A^H r|/(|A||r|) = {:.3g}", ratio) : "",
        ratio > summary.tolerance ? "short of" : "too near its noise to confirm", summary.tolerance,
        option("tol"), single ? fmt::format(", or go further with {}", double_precision()) : "");
  }

  [[nodiscard]] std::string cause_of_failure() const {
    if (ending.not_finite) return "a product gave a NaN or an infinity";
    if (ending.worse_than_zero)
      return "x is so large that rounding swamps b, and zero would be a better start";
    if (ending.ill_posed)
      return "x keeps growing while the residual hardly falls, so the problem is ill-posed" + noise_advice();
    if (std::string advice = scaling_advice(); !advice.empty()) return advice;
    std::string cause(method.why_it_fails);
    if (method.is_square()) cause += fmt::format("; {} takes any matrix", option("method", "lsmr"));
    if (!method.is_square() && single) cause += fmt::format("; try {}", double_precision());
    if (is_inverse(summary.precondition)) {
      cause += fmt::format(". Or {} does not suit the matrix: try {}",
                           summary.precondition == Preconditioner::amg ? "multigrid" : "ilu",
                           option("precondition", "auto"));
    }
    if (summary.precondition == Preconditioner::user) {
      cause +=
          fmt::format(". Or the preconditioner is at fault: it must be finite{}",
                      method.shape == Shape::square ? " and nonsingular" : ", fixed, Hermitian and definite");
    }
    return cause;
  }

  [[nodiscard]] std::string failure(const char* what) const {
    return fmt::format("{} {} at iteration {}, at {}: {}", to_string(summary.method), what,
                       summary.iterations, reached(), cause_of_failure());
  }

  [[nodiscard]] std::string limit(const char* what, const char* name) const {
    const std::string scaling = scaling_advice();
    if (ending.has_strayed && options.damp == 0 && !is_proximal(options)) {
      return fmt::format(
          "{} after {} iterations, at {}: solutions are many, and the least-norm one is slow to find. Raise "
          "{}, or accept another with {}",
          what, summary.iterations, reached(), option(name), option("solution", "any"));
    }
    return fmt::format("{} after {} iterations, at {}: {}{}", what, summary.iterations, reached(),
                       scaling.empty() ? "raise " + option(name) : scaling, noise_advice());
  }

  [[nodiscard]] std::string settling() const {
    return fmt::format(
        "{} has settled at {}, short of {}: it does not minimise |r|, and is meant to stop early. Give {}{}",
        method.name, reached(), options.noise ? "the noise level" : "the tolerance", option("iterations"),
        (options.noise ? ", or raise " : " or ") + option("noise"));
  }

  [[nodiscard]] std::string status() const {
    switch (summary.status) {
      case Status::precision_limit:
        return rounding();
      case Status::iteration_limit:
        return ending.has_settled ? settling() : limit("not converged", "max-iterations");
      case Status::time_limit:
        return limit("out of time", "time-limit");
      case Status::diverged:
        if (options.prox && !options.step) {
          return fmt::format(
              "diverged at iteration {}: the prox gave a NaN or an infinity, or keeps x growing",
              summary.iterations);
        }
        // A step that was safe cannot be why.
        return summary.step && (*summary.step > ending.safe_step || std::isfinite(summary.residual_norm))
                   ? fmt::format("diverged at iteration {}: {}", summary.iterations, step_advice())
                   : failure("diverged");
      case Status::breakdown:
        if (ending.accuracy.cause == Cause::weak_l1 && ending.accuracy.in_doubt && options.tv == 0)
          return "there is no answer: " + cause_of_doubt();
        if (!ending.out_of_range) return failure("broke down");
        return fmt::format("the solution is beyond the range of {}: rescale A or b{}",
                           to_string(summary.setup.scalar), single ? ", or use " + double_precision() : "");
      case Status::converged:
      case Status::completed:
      case Status::noise_level:
      case Status::cancelled:
        break;
    }
    return {};
  }

  [[nodiscard]] std::string cause_of_doubt() const {
    const bool can_tighten = summary.tolerance > default_tolerance(options, {summary.setup.scalar}) ||
                             (is_coupled(options) && !single);
    const std::string finer = can_tighten ? fmt::format(", or use a smaller {}", option("tol"))
                              : single    ? fmt::format(", or use {}", double_precision())
                                          : "";
    switch (ending.accuracy.cause) {
      case Cause::weak_l1:
        if (options.tv > 0) {
          return fmt::format(
              "beside the largest entries and terms, tv is too slight to be seen to act. Even those out or "
              "raise {}{}",
              option("tv"), finer);
        }
        return fmt::format("the l1 term is too slight to choose among the x that fit b. Raise {}{}",
                           option("l1"), finer);
      case Cause::weak_damping:
        return fmt::format("the damping is too slight to act on the null space. Raise {}{}{}", option("damp"),
                           options.start_from_x ? ", or start from zero" : "", finer);
      case Cause::scales:
        if (std::string advice = scaling_advice(); !advice.empty()) return advice;
        return fmt::format(
            "the rows, columns or weights differ so much in scale that the smallest hardly count. Rescale "
            "them{}",
            finer);
      case Cause::conditioning:
        break;
    }
    if (std::string advice = scaling_advice(); !advice.empty()) return advice;
    const double condition = ending.accuracy.condition;
    if (can_tighten && condition * Precision{summary.setup.scalar}.default_tolerance() < 1e-2)
      return fmt::format("the tolerance is too loose for this matrix. Use a smaller {}", option("tol"));
    return fmt::format(
        "the problem is ill-conditioned{}. {} {}{}",
        condition >= 100 ? fmt::format(", with a condition number of {:.1e} or more", condition) : "",
        options.damp > 0 ? "Raise" : "Regularise it with", option("damp"), finer);
  }

  [[nodiscard]] std::string distance() const {
    if (!summary.stopped_by || !ending.accuracy.in_doubt) return {};
    const double error = ending.accuracy.error;
    return fmt::format("x may be {} the solution: {}",
                       error < 0.5 ? fmt::format("{:.0f}% from", std::ceil(100 * error)) : "far from",
                       cause_of_doubt());
  }

  [[nodiscard]] std::string least_norm() const {
    if (!summary.stopped_by || !ending.accuracy.may_not_be_least) return {};
    return fmt::format(
        "x is a solution, but if there are many it may not be the least-norm one: {} with {} finds that, and "
        "{} accepts this one",
        option("method", method.krylov ? "lsmr" : "landweber"), option("precondition", "none"),
        option("solution", "any"));
  }

  [[nodiscard]] std::string singularity() const {
    if (!ending.singular || !summary.has_answer()) return {};
    return fmt::format(
        "the matrix looks singular in this precision, where {} can give any x: {} gives the least-norm one",
        to_string(summary.method), option("method", "lsmr"));
  }

  [[nodiscard]] std::string growth() const {
    if (summary.status == Status::diverged) return {};
    if (ending.residual_grew && method.by_subsets) {
      return fmt::format(
          "the residual is larger than at the start: {}",
          summary.subsets > 1
              ? "use fewer subsets"
              : fmt::format("{} needs an operator with no negative entry, and landweber takes any",
                            method.name));
    }
    if (ending.residual_grew)
      return "the residual is larger than at the start" + (options.step ? ": " + step_advice() : "");
    // Bounds can hold an unstable iteration in a cycle, with any residual.
    const double momentum = options.momentum.value_or(1);
    const double longest = step_margin * ending.safe_step * 2 * (1 + momentum) / (1 + 2 * momentum);
    const bool too_long = options.step && longest > 0 && *options.step > longest;
    if (!too_long || summary.stopped_by || summary.iterations == 0) return {};
    return "the step is unstable: " + step_advice();
  }

  [[nodiscard]] std::string inconsistency() const {
    if (!summary.stopped_by || !ending.inconsistent || summary.setup.rows > summary.setup.cols ||
        options.damp > 0 || is_proximal(options))
      return {};
    return fmt::format(
        "the residual has stopped falling, but x does not solve A x = b ({}): the system is inconsistent, or "
        "too ill-conditioned for this precision. Check b{}",
        reached(), noise_advice());
  }

  [[nodiscard]] std::string missed_noise() const {
    if (!options.noise || !summary.stopped_by) return {};
    const std::string ended =
        fmt::format("|r| ended at {:.4g}, above the noise level {:.4g}", summary.residual_norm, ending.noise);
    if (options.damp > 0 || is_proximal(options)) {
      return fmt::format("{}: the other terms keep x from fitting b that closely. Weaken {}, or raise {}",
                         ended,
                         options.damp > 0 ? option("damp")
                         : options.l1 > 0 ? option("l1")
                         : options.tv > 0 ? option("tv")
                                          : "the constraints",
                         option("noise"));
    }
    return fmt::format("{}, so nothing stopped x from fitting the noise: raise {}", ended, option("noise"));
  }

  [[nodiscard]] std::string narrow_subsets() const {
    if (ending.coverage >= 0.6) return {};
    return fmt::format(
        "a subset meets only {:.0f}% of the columns, and mlem is unstable unless each sees the whole image: "
        "use fewer, or give each row's subset",
        100 * ending.coverage);
  }

  [[nodiscard]] std::string wrong_adjoint() const {
    if (ending.adjoint_error <= 1e-3 || (ending.not_finite && std::isnan(ending.adjoint_error))) return {};
    return fmt::format(
        "the operator's adjoint does not belong to its forward product (they differ by {:.2g}), so x may be "
        "wrong whatever the status",
        ending.adjoint_error);
  }
};

}  // namespace

void add_warnings(Summary& summary, const SolveOptions& options, const Ending& ending) {
  const Warnings of{summary, options, ending};
  for (const std::string& text :
       {of.wrong_adjoint(), of.status(), of.distance(), of.least_norm(), of.singularity(), of.growth(),
        of.inconsistency(), of.missed_noise(), of.narrow_subsets()}) {
    if (!text.empty()) summary.warnings.push_back(text);
  }
}

}  // namespace warpsolve::detail
