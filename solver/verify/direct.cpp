#include <fmt/core.h>

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/verify/checks.hpp"

namespace warpsolve::detail::verification {
namespace {

using Factorisation = Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXcd>;

// Rows times columns times the smaller of them: a few seconds on one core.
constexpr double most_work = 1e9;
// The dense copy and its factors then take 320 MB.
constexpr double most_elements = 1e7;

Eigen::MatrixXcd dense_copy(const Matrix& a) {
  Eigen::MatrixXcd dense = Eigen::MatrixXcd::Zero(a.rows(), a.cols());
  for (Eigen::Index i = 0; i < a.rows(); ++i) {
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) dense(i, entry.col()) += entry.value();
  }
  return dense;
}

/// Inverse power steps on the triangular factor, which has A's nonzero singular values. From above.
double smallest_singular_value(const Factorisation& factors) {
  const Eigen::Index rank = factors.rank();
  const auto triangle = factors.matrixT().topLeftCorner(rank, rank).triangularView<Eigen::Upper>();
  Vector v = random_vector(rank);
  double inverse_squared = norm(v);
  for (int step = 0; step < 20; ++step) {
    v /= inverse_squared;
    triangle.adjoint().solveInPlace(v);
    triangle.solveInPlace(v);
    inverse_squared = norm(v);
  }
  return 1 / std::sqrt(inverse_squared);
}

/// Residuals as small as the reported ones pin x this closely, outside the null space.
double error_from_residuals(const Evidence& evidence, double sigma) {
  const Problem& problem = evidence.problem;
  const Residuals& found = evidence.residuals;
  // The lower of each pair, so that a wrong x cannot widen its own allowance.
  const double reported =
      std::hypot(evidence.summary.residual_norm, evidence.options.damp * evidence.summary.solution_norm);
  const double residual = std::fmin(found.norm, std::ldexp(reported, -problem.rhs_exponent));
  const double reported_normal = evidence.summary.normal_residual_norm;
  const double normal =
      std::isnormal(reported_normal)
          ? std::fmin(found.normal_norm,
                      std::ldexp(reported_normal, -problem.rhs_exponent - problem.system->exponent))
          : found.normal_norm;
  return std::min((residual + found.rounding.worst) / sigma,
                  (normal + found.normal_rounding.worst) / (sigma * sigma));
}

/// No residual sees the null space, where each iteration's rounding stays and momentum multiplies it.
double landweber_drift(const Evidence& evidence, double size, double dropped_singular_value) {
  const Problem& problem = evidence.problem;
  const auto count = static_cast<double>(evidence.summary.iterations);
  const double omega = 1 / (problem.system->norm * problem.system->norm);
  const double kick = problem.system->epsilon * size + omega * evidence.residuals.normal_rounding.typical;
  const std::optional<double> momentum = evidence.options.momentum;
  const double gain = momentum ? 1 / (1 - *momentum) : 1 + std::sqrt(count) / 4;
  // The iteration does move along directions that the factorisation counts as null.
  const double creep = omega * dropped_singular_value * norm(problem.residual(problem.start));
  return count * (gain * kick + count * creep);
}

/// A Krylov method's steps are as long as the smallest singular value asks, and carry errors as far.
double krylov_drift(const Evidence& evidence, double size, double dropped_singular_value, double sigma) {
  const Problem& problem = evidence.problem;
  const double residual = evidence.residuals.norm;
  const double kick = 4 * problem.system->epsilon * problem.system->norm * (size + residual / sigma);
  const double creep = dropped_singular_value * norm(problem.residual(problem.start)) / sigma;
  return static_cast<double>(evidence.summary.iterations + 1) * (kick + creep) / sigma;
}

const char* why_no_direct(const Evidence& evidence) {
  const auto rows = static_cast<double>(evidence.problem.system->a.rows());
  const auto cols = static_cast<double>(evidence.problem.system->a.cols());
  if (!evidence.summary.has_answer()) return "the solve ended without an answer";
  if (evidence.problem.proximal.has_any()) return "no factorisation solves a problem with l1 or constraints";
  if (evidence.summary.status == Status::noise_level)
    return "the stop at the noise level is meant to fall short of it";
  if (evidence.problem.system->ranks->split) return "no rank has the whole matrix";
  const bool large = rows * cols > most_elements || rows * cols * std::min(rows, cols) > most_work;
  return large ? "the matrix is too large to factor densely" : nullptr;
}

}  // namespace

struct DenseFactors {
  explicit DenseFactors(const Matrix& a)
      : cut(static_cast<double>(std::max(a.rows(), a.cols())) * std::numeric_limits<double>::epsilon()) {
    factors.setThreshold(cut).compute(dense_copy(a));
    sigma = smallest_singular_value(factors);
  }

  double cut;
  Factorisation factors;
  double sigma = 0;
};

Check check_direct(const Evidence& evidence, std::shared_ptr<const DenseFactors>& kept) {
  if (const char* reason = why_no_direct(evidence)) return skipped("direct", reason);
  const auto& [problem, summary, options, found] = evidence;
  const System& system = *problem.system;
  // With b = 0, a solve that runs to a tolerance answers 0 whatever the start.
  Vector reference = problem.start;
  if (norm(problem.b) == 0 && !options.iterations) reference.setZero();
  if (system.norm == 0) {
    return compared_with_reference("direct", problem, reference,
                                   system.epsilon * norm(reference) + problem.underflow,
                                   "distance from the start, as A is zero");
  }

  if (!kept) kept = std::make_shared<const DenseFactors>(system.a);
  const auto& [cut, factors, sigma] = *kept;
  const bool many_solutions = factors.rank() < system.a.cols();
  // CG steps along r itself, whose part in the null space nothing removes.
  const bool any_will_do =
      many_solutions && (options.precondition != Preconditioner::none || summary.method == Method::cg ||
                         options.method == Method::bicgstab);
  if (any_will_do) reference = problem.x;
  reference += Vector(factors.solve(problem.residual(reference)));

  const double condition = system.norm / sigma;
  const double size = std::max(norm(reference), norm(problem.start));
  const double own_error = 4 * cut * condition * (size + norm(problem.residual(reference)) / sigma);
  double allowance = error_from_residuals(evidence, sigma / matrix_norm_margin) + own_error;
  if (many_solutions && !any_will_do) {
    const double dropped = factors.rank() < system.a.rows() ? cut * system.norm : 0;
    allowance += summary.method == Method::landweber ? landweber_drift(evidence, size, dropped)
                                                     : krylov_drift(evidence, size, dropped, sigma);
  }
  return compared_with_reference(
      "direct", problem, reference, allowance,
      fmt::format("distance from {} direct solution (rank {}, condition number about {:.2g})",
                  any_will_do ? "the nearest" : "a", factors.rank(), condition));
}

}  // namespace warpsolve::detail::verification
