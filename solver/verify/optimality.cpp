// Judges x under total variation from the objective F alone. A lower F elsewhere proves x wrong. A dual point
// bounds what an exact proximal gradient step could gain, which is nothing only at a minimum.
#include <algorithm>
#include <cmath>

#include "solver/verify/checks.hpp"
#include "solver/verify/penalties.hpp"

namespace warpsolve::detail::verification {
namespace {

// For each of the two searches, in entries visited: a few seconds on one core.
constexpr double most_work = 2e9;
constexpr int dual_steps_a_round = 10;

class Objective {
 public:
  Objective(const Problem& problem, std::span<const std::int64_t> shape)
      : problem_(problem),
        d_(forward_differences(shape, problem.x.size())),
        axes_(std::ssize(shape)),
        dual_(Vector::Zero(d_.rows())),
        step_(problem.system->norm > 0 ? 1 / (1.2 * std::pow(problem.system->norm, 2)) : 1) {}

  [[nodiscard]] double step() const { return step_; }
  /// Of one step on the dual.
  [[nodiscard]] double work() const { return 10 * static_cast<double>(d_.rows()); }

  /// The terms that have no gradient, within the bounds.
  [[nodiscard]] double kinks(const Vector& v) const {
    const Vector differences = d_ * v;
    return l1(v) + problem_.proximal.tv * differences.reshaped(axes_, v.size()).colwise().norm().sum();
  }
  [[nodiscard]] double at(const Vector& v) const {
    return std::pow(problem_.system->row_norm(problem_.residual(v)), 2) / 2 + kinks(v);
  }
  [[nodiscard]] Vector gradient_step(const Vector& v) const {
    return v + step_ * problem_.system->adjoint_times(problem_.residual(v));
  }

  /// Improves the dual of min |y - z|^2 / (2 step) + kinks(y), by accelerated projected steps. Returns its y.
  Vector approach_prox(const Vector& z, std::int64_t steps) {
    const double length = 1 / (4 * static_cast<double>(axes_) * step_);
    Vector ahead = dual_;
    for (std::int64_t k = 0, since_restart = 0; k < steps; ++k) {
      Vector next = ahead + length * Vector(d_ * primal(z, ahead));
      for (std::int64_t first = 0; first < next.size(); first += axes_) {
        const double size = next.segment(first, axes_).norm();
        if (size > problem_.proximal.tv) next.segment(first, axes_) *= problem_.proximal.tv / size;
      }
      since_restart = (next - ahead).dot(next - dual_).real() < 0 ? 0 : since_restart + 1;
      ahead = next + momentum(since_restart) * (next - dual_);
      dual_ = next;
    }
    return primal(z, dual_);
  }

  /// By how much, at most, that minimum is below the value at x. `y` is from approach_prox().
  [[nodiscard]] double most_gain(const Vector& x, const Vector& z, const Vector& y) const {
    return (x - y).dot(x + y - 2 * z).real() / (2 * step_) + kinks(x) - l1(y) -
           dual_.dot(Vector(d_ * y)).real();
  }

  static double momentum(std::int64_t steps) {
    return static_cast<double>(steps) / static_cast<double>(steps + 3);
  }

 private:
  [[nodiscard]] double l1(const Vector& v) const {
    return problem_.proximal.has_l1() ? problem_.proximal.l1.dot(v.cwiseAbs()) : 0;
  }
  [[nodiscard]] Vector primal(const Vector& z, const Vector& dual) const {
    return problem_.proximal.minimise(z - step_ * Vector(d_.adjoint() * dual), step_);
  }

  const Problem& problem_;
  Matrix d_;
  std::int64_t axes_;
  Vector dual_;
  double step_;
};

/// The most that accelerated steps from x lower F, beyond what a slope of `claim` explains.
double fall_on_descent(Objective& objective, const Problem& problem, const Vector& x, double claim) {
  const double work = 3 * problem.system->all_entries + dual_steps_a_round * objective.work();
  const double start = objective.at(x);
  double fall = 0;
  Vector last = x;
  Vector ahead = x;
  for (int round = 0; round < std::clamp(most_work / work, 1.0, 100.0); ++round) {
    const Vector next = objective.approach_prox(objective.gradient_step(ahead), dual_steps_a_round);
    fall = std::max(fall, start - objective.at(next) - claim * norm(next - x));
    ahead = next + Objective::momentum(round) * (next - last);
    last = next;
  }
  return fall;
}

}  // namespace

Check check_optimality(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  if (!summary.has_answer() || !summary.stopped_by)
    return skipped("optimality", "the status claims no minimum");
  if (!problem.x.allFinite()) return {"optimality", Verdict::failed, {}, {}, "x is not finite"};
  Objective objective(problem, options.shape);
  const Vector x = problem.proximal.project(problem.x);
  const double value = objective.at(x);
  const double claim = claimed_normal_norm(evidence);
  // Where the minimum is flat, each unit of error in x costs this much.
  const double roughness =
      2 * std::sqrt(static_cast<double>(x.size() * std::ssize(options.shape))) * problem.proximal.tv;
  const double allowance =
      10 * objective.step() * claim * (claim + roughness) + 10 * problem.system->epsilon * value;

  const Vector z = objective.gradient_step(x);
  double most_gain = infinity;
  const auto affordable = static_cast<std::int64_t>(std::clamp(most_work / objective.work(), 50.0, 2e4));
  for (std::int64_t steps = 25; 2 * steps <= affordable && most_gain > allowance; steps *= 2)
    most_gain = std::min(most_gain, objective.most_gain(x, z, objective.approach_prox(z, steps)));
  const double fall = fall_on_descent(objective, problem, x, claim);
  if (fall > allowance)
    return compared("optimality", fall, allowance, value, "by how much another x lowers the objective");
  Check check = compared("optimality", std::max(most_gain, fall), allowance, value,
                         "the most that a proximal step could lower the objective");
  if (check.verdict == Verdict::failed || *check.allowance >= 1) {
    check.verdict = Verdict::skipped;
    check.note += ": no lower one was found, but the bound is too wide to tell";
  }
  return check;
}

}  // namespace warpsolve::detail::verification
