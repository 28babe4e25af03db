#include "solver/driver/reformulation/projected.hpp"

#include <algorithm>
#include <cmath>

namespace warpsolve::detail {
namespace {

/// Where a test that fails at `low` and holds at `high` changes, on a logarithmic scale.
template <class Holds>
double bisect(double low, double high, int halvings, Holds holds) {
  for (int k = 0; k < halvings; ++k) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

// The adaptive weight is a mean, and steps past the basis's room no longer change it.
constexpr int most_weights = 1000;

}  // namespace

void ProjectedProblem::append(BidiagonalRow row) {
  if (exhausted_) return;
  const bool is_first = entries_.empty();
  const double noise = 4 * epsilon_ * norm_;
  if (!is_first && !(row.beta > noise)) row = {0, 0};
  if (!(row.alpha > noise)) row.alpha = 0;
  exhausted_ = row.alpha == 0;
  entries_.push_back(row);
  norm_ = std::max(norm_, std::hypot(row.alpha, is_first ? 0 : row.beta));
  if (steps() < 2 || weight_count_ == most_weights) return;
  weight_sum_ += std::fmin(1.0, weight_that_chooses(least_singular_value()));
  ++weight_count_;
}

/// By the rotations of damped LSQR.
ProjectedProblem::Solution ProjectedProblem::solve(double damp, std::optional<int> some_steps) const {
  const int size = some_steps.value_or(steps());
  Solution found{.y = std::vector<double>(size)};
  std::vector<double> carry(size);
  double rho_bar = entries_[0].alpha;
  double phi_bar = entries_[0].beta;
  double damped = 0;
  found.history.push_back({phi_bar * phi_bar, squared_magnitude(phi_bar * rho_bar)});
  for (int k = 0; k < size; ++k) {
    const auto [beta, alpha] = entries_[k + 1];
    const double with_damping = std::hypot(rho_bar, damp);
    damped += squared_magnitude(damp / with_damping * phi_bar);
    phi_bar *= rho_bar / with_damping;
    const double rho = std::hypot(with_damping, beta);
    const double c = with_damping / rho;
    const double s = beta / rho;
    found.y[k] = c * phi_bar / rho;
    carry[k] = s * alpha / rho;
    found.log_determinant += 2 * std::log(rho);
    rho_bar = -c * alpha;
    phi_bar *= s;
    found.history.push_back({phi_bar * phi_bar + damped, squared_magnitude(phi_bar * rho_bar)});
  }
  for (int k = size - 2; k >= 0; --k) found.y[k] -= carry[k] * found.y[k + 1];
  // A difference of the two norms above would lose the misfit beside the damping's rows.
  double misfit = 0;
  double norm = 0;
  for (int k = 0; k <= size; ++k) {
    const double below = k > 0 ? entries_[k].beta * found.y[k - 1] : -entries_[0].beta;
    misfit += squared_magnitude(below + (k < size ? entries_[k].alpha * found.y[k] : 0));
    norm += k < size ? squared_magnitude(found.y[k]) : 0;
  }
  found.misfit = std::sqrt(misfit);
  found.norm = std::sqrt(norm);
  return found;
}

double ProjectedProblem::discrepancy(double noise) const {
  if (norm_ == 0 || solve(0).misfit >= noise) return 0;
  return bisect(epsilon_ * norm_, most_damping(), 40,
                [&](double damp) { return solve(damp).misfit >= noise; });
}

/// The entries in turn are those beside the zero diagonal of a matrix whose eigenvalues are 0 and plus and
/// minus the singular values. Its pivots count them to full relative accuracy.
double ProjectedProblem::least_singular_value() const {
  return bisect(epsilon_ * norm_, 2 * norm_, 20, [&](double shift) {
    double pivot = -shift;
    int below = 1;
    for (int k = 0; k < 2 * steps(); ++k) {
      const double entry = k % 2 == 0 ? entries_[k / 2].alpha : entries_[k / 2 + 1].beta;
      pivot = -shift - entry * entry / pivot;
      below += pivot < 0 ? 1 : 0;
    }
    return below > steps() + 1;
  });
}

double ProjectedProblem::degrees_of_freedom(double damp) const {
  constexpr double stride = 1e-3;
  const double rise =
      solve(damp * std::exp(stride)).log_determinant - solve(damp * std::exp(-stride)).log_determinant;
  return steps() - rise / (4 * stride);
}

/// That at which misfit^2 / (k + 1 - weight * the degrees of freedom)^2 is stationary there.
double ProjectedProblem::weight_that_chooses(double damp) const {
  constexpr double stride = 1.02;
  const double growth = std::log(solve(damp * stride).misfit / solve(damp / stride).misfit);
  const double loss = degrees_of_freedom(damp / stride) - degrees_of_freedom(damp * stride);
  return (steps() + 1) * growth / (growth * degrees_of_freedom(damp) + loss);
}

double ProjectedProblem::cross_validation() const {
  if (steps() == 0) return 0;
  // This weight gives the large problem's own function, had the steps met every singular value that counts.
  // It is the least that is safe, and is right once they have fitted all that can be.
  // Kim and Gu's factor of 1.4 makes its rare, gross undersmoothing rarer.
  const double exact = (steps() + 1) / static_cast<double>(rows_);
  double weight = std::clamp(1.0, exact, 1.4 * exact);
  const Solution undamped = solve(0);
  if (undamped.gradient() >= std::sqrt(epsilon_) * least_singular_value() * undamped.misfit)
    weight = std::max(weight, adaptive_weight());
  const auto score = [&](double damp) {
    return solve(damp).misfit / (steps() + 1 - weight * degrees_of_freedom(damp));
  };
  // Chance leaves further minima where the noise is fitted. So from the most damping down, one that lies
  // beyond a rise must be lower than chance would make it.
  const double beyond_chance = 1 / (1 + 6 / static_cast<double>(rows_));
  constexpr double stride = 1.1;
  const auto points = static_cast<int>(-std::log(epsilon_) / std::log(stride));
  double best = norm_;
  double least = infinity;
  bool has_risen = false;
  for (int k = 0; k < points; ++k) {
    const double damp = 2 * norm_ * std::pow(stride, -k);
    const double value = score(damp);
    has_risen = !(value < (has_risen ? beyond_chance : 1) * least);
    if (!has_risen) std::tie(least, best) = std::pair(value, damp);
  }
  return best;
}

}  // namespace warpsolve::detail
