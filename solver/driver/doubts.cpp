#include "solver/driver/doubts.hpp"

#include <algorithm>
#include <cmath>

#include "solver/options/terms.hpp"

namespace warpsolve::detail {

/// Whoever loosens the tolerance has asked for speed over assurance.
bool Doubts::is_strict() const { return problem_.tolerance() <= problem_.default_tolerance(); }

/// A named method on a user's operator promises few calls beyond its iterations.
bool Doubts::may_probe() const {
  if (is_coupled(options_)) return false;
  return !problem_.matrix.facts().matrix_free || options_.method == Method::automatic;
}

bool Doubts::may_stray() const {
  if (!problem_.runs_to_tolerance() || solve_.is_probe) return false;
  if (has_kinks(options_)) return !options_.prox;
  const bool tilted = problem_.is_tilted();
  if (options_.damp > 0) {
    return tilted || (system_.has_users_start() && !solve_.systems.start_is_in_range) ||
           is_proximal(options_);
  }
  return problem_.solution() == SolutionKind::least_norm &&
         (tilted || problem_.method.shape == Shape::square);
}

double Doubts::unprobed_stray(const Assessment& assessment) const {
  if (!has_kinks(options_)) return assessment.damping_bound();
  // A slope that is a hundred times the gradient has been followed to its end.
  const double share = assessment.share_of_l1();
  return std::fmin(assessment.damping_bound(), share < 1e-2 ? 0 : share / 10);
}

Accuracy Doubts::accuracy(Assessment& assessment) const {
  const ErrorEstimate estimate = assessment.error();
  Accuracy found{estimate.likely, estimate.condition,
                 estimate.due_to_scales ? Cause::scales : Cause::conditioning};
  if (may_stray()) {
    const bool has_one_solution = options_.damp > 0 || has_kinks(options_);
    found.may_not_be_least = !stray_ && !has_one_solution;
    const double stray = stray_.value_or(has_one_solution ? unprobed_stray(assessment) : 0);
    if (stray > found.error) {
      found.error = stray;
      if (!stray_) found.cause = has_kinks(options_) ? Cause::weak_l1 : Cause::weak_damping;
    }
  }
  if (const View& view = assessment.views().front(); problem_.inverse.leak > 0 && view.norms.solution > 0) {
    const double reach = view.rules.rhs_norm / view.rules.matrix_norm / view.norms.solution;
    found.error = std::max(found.error, problem_.inverse.leak * (1 + reach));
  }
  // An estimate this near needs the assurance too.
  if (is_strict() && found.error >= threshold() / 3)
    found.error = std::max(found.error, std::min(estimate.assured, 3 * found.error));
  found.in_doubt = !(found.error < threshold());
  return found;
}

double Doubts::shortfall(Assessment& assessment) const {
  // A tolerance of a percent asks for a rough step, as an inexact Newton method takes.
  if (!problem_.runs_to_tolerance() || solve_.is_probe || problem_.tolerance() >= 1e-2) return 0;
  const double needed = shortfall_of_doubt(assessment);
  // Nothing hides from factors, or from multigrid on a Laplacian.
  const bool is_inverted =
      problem_.inverse.op && (!problem_.inverse.multigrid.cycle || problem_.inverse.nullity.most);
  // But the gradient shows a singular value only by its square, and shifted factors pass a test before they
  // meet those under the shift. A few more iterations often find a new one.
  const bool may_hide =
      is_inverted ? problem_.attempt.keeps_norm : assessment.scaled_test() == StoppingTest::normal_residual;
  const bool hedges =
      needed > 0 && may_hide && options_.method == Method::automatic && problem_.method.krylov;
  if (!hedges) return needed;
  return std::max(needed, assessment.error(1e6).assured / threshold());
}

std::int64_t Doubts::allowance(Assessment& assessment, std::int64_t taken) const {
  return shortfall_of_doubt(assessment) > 1 ? 2 * taken + 100 : std::max<std::int64_t>(30, taken / 20);
}

double Doubts::shortfall_of_doubt(Assessment& assessment) const {
  const Accuracy found = accuracy(assessment);
  const double epsilon = problem_.matrix.precision().epsilon();
  // The iterations that an ill-posed problem would take only add noise to x.
  if (found.error >= 1 && found.condition * found.condition * epsilon >= 1 &&
      found.cause == Cause::conditioning && assessment.scaled_test() == StoppingTest::normal_residual)
    return 0;
  if (!is_strict()) return found.error / (threshold() / 2);
  const double tolerance = problem_.tolerance();
  const double aim = std::clamp(is_coupled(options_) ? 1e3 * tolerance : std::sqrt(tolerance), 1e-5, 3e-3);
  return std::max(found.error / aim, assessment.error().assured / threshold());
}

Doubts::Next Doubts::settle(Assessment& assessment, bool is_final) {
  if (!problem_.runs_to_tolerance() || solve_.is_probe) return Next::accept;
  if (const Next next = settle_null_space(assessment, is_final); next != Next::accept) return next;
  if (!is_final && shortfall(assessment) > 1) return Next::iterate;
  // The iterations have ended, but a probe can still tell whether the worst is true.
  const ErrorEstimate estimate = assessment.error();
  const bool unsure =
      estimate.least < threshold() && (is_strict() ? estimate.assured : estimate.likely) >= threshold();
  if (unsure && may_probe()) probe(assessment, ProbeGoal::condition);
  return is_final || stray_ ? Next::accept : settle_null_space(assessment, true);
}

void Doubts::probe(Assessment& assessment, ProbeGoal goal) {
  probe_null_space(solve_, system_.control().monitor.iteration, goal);
  has_probed_ = true;
  inform(assessment);
}

Doubts::Next Doubts::settle_null_space(Assessment& assessment, bool is_final) {
  stray_.reset();
  if (!may_stray()) return Next::accept;
  const NullSpace& null_space = problem_.null_space();
  // Below this, a few more iterations are cheaper than a probe.
  const bool matters = !(unprobed_stray(assessment) < (is_final ? threshold() : 10 * threshold()));
  if (matters && may_probe()) probe(assessment, ProbeGoal::null_vectors);
  if (!has_probed_) return Next::accept;
  const bool is_whole = null_space.extent == NullSpace::Extent::whole;
  if (is_whole && !is_proximal(options_)) return project(assessment);
  if (is_whole && null_space.dimension() == 0) {
    stray_ = 0;
    return Next::accept;
  }
  // A probe that was only cut short leaves no time for another attempt, and this x is better than none.
  const bool has_many = null_space.extent == NullSpace::Extent::too_large ||
                        (null_space.dimension() > 0 && (is_whole || null_space.failed_budget > 0));
  return matters && has_many && problem_.attempt.tentative && options_.l1 == 0 ? Next::give_up : Next::accept;
}

Doubts::Next Doubts::project(Assessment& assessment) {
  const NullSpace& null_space = problem_.null_space();
  const void* const empty = problem_.scales ? problem_.scales->columns.empty_lines.data() : nullptr;
  stray_ = 0;
  if (null_space.dimension() == 0 && empty == nullptr) return Next::accept;
  Passes& passes = problem_.matrix.engine().passes();
  Probes probes(problem_.matrix.engine(), problem_.matrix.precision());
  const VectorAt difference = problem_.workspace.column_scratch();
  system_.subtract_origin(difference);
  const NullSpace::Part part = null_space.part_of(difference, probes);
  const double in_empty = empty != nullptr ? probes.norm(difference, {.factors = empty}) : 0;
  const double part_norm = std::hypot(part.norm, in_empty);
  const double unsure = null_space.error * probes.norm(difference);
  if (part_norm + unsure > 0) stray_ = (part_norm + unsure) / assessment.norms().solution;
  constexpr int most_projections = 3;
  const double negligible = std::max(problem_.tolerance(), 4 * problem_.matrix.precision().epsilon());
  if (part_norm <= negligible * assessment.norms().solution || ++projections_ > most_projections)
    return Next::accept;
  null_space.subtract(part, system_.x(), passes);
  if (in_empty > 0) passes.add_multiple(system_.x(), 1, {-1, 0}, difference.data, empty);
  system_.control().monitor.starting = true;
  return Next::measure_again;
}

}  // namespace warpsolve::detail
