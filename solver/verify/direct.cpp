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
  const double residual =
      std::fmin(found.norm, std::ldexp(evidence.summary.residual_norm, -problem.rhs_exponent));
  const double reported_normal = evidence.summary.normal_residual_norm;
  const double normal =
      std::isnormal(reported_normal)
          ? std::fmin(found.normal_norm,
                      std::ldexp(reported_normal, -problem.rhs_exponent - problem.matrix_exponent))
          : found.normal_norm;
  return std::min((residual + found.rounding.worst) / sigma,
                  (normal + found.normal_rounding.worst) / (sigma * sigma));
}

/// No residual sees the null space, where each iteration's rounding stays and momentum multiplies it.
double null_space_drift(const Evidence& evidence, double size, double dropped_singular_value) {
  const Problem& problem = evidence.problem;
  const auto count = static_cast<double>(evidence.summary.iterations);
  const double omega = 1 / (problem.matrix_norm * problem.matrix_norm);
  const double kick = problem.epsilon * size + omega * evidence.residuals.normal_rounding.typical;
  const std::optional<double> momentum = evidence.options.momentum;
  const double gain = momentum ? 1 / (1 - *momentum) : 1 + std::sqrt(count) / 4;
  // The iteration does move along directions that the factorisation counts as null.
  const double creep = omega * dropped_singular_value * norm(problem.residual(problem.start));
  return count * (gain * kick + count * creep);
}

}  // namespace

Check check_direct(const Evidence& evidence) {
  const Problem& problem = evidence.problem;
  const auto rows = static_cast<double>(problem.a.rows());
  const auto cols = static_cast<double>(problem.a.cols());
  if (!evidence.summary.has_answer()) return skipped("direct", "the solve ended without an answer");
  if (rows * cols > most_elements || rows * cols * std::min(rows, cols) > most_work) {
    return skipped("direct", "the matrix is too large to factor densely");
  }
  // With b = 0, a solve that runs to a tolerance answers 0 whatever the start.
  Vector reference = problem.start;
  if (norm(problem.b) == 0 && !evidence.options.iterations) reference.setZero();
  if (problem.matrix_norm == 0) {
    return compared_with_reference("direct", problem, reference,
                                   problem.epsilon * norm(reference) + problem.underflow,
                                   "distance from the start, as A is zero");
  }

  const double cut = std::max(rows, cols) * std::numeric_limits<double>::epsilon();
  Factorisation factors;
  factors.setThreshold(cut).compute(dense_copy(problem.a));
  reference += Vector(factors.solve(problem.residual(reference)));

  const double sigma = smallest_singular_value(factors);
  const double condition = problem.matrix_norm / sigma;
  const double size = std::max(norm(reference), norm(problem.start));
  const double own_error = 4 * cut * condition * (size + norm(problem.residual(reference)) / sigma);
  double allowance = error_from_residuals(evidence, sigma / matrix_norm_margin) + own_error;
  if (factors.rank() < problem.a.cols()) {
    const bool dropped = factors.rank() < problem.a.rows();
    allowance += null_space_drift(evidence, size, dropped ? cut * problem.matrix_norm : 0);
  }
  return compared_with_reference(
      "direct", problem, reference, allowance,
      fmt::format("distance from a direct solution (rank {}, condition number about {:.2g})", factors.rank(),
                  condition));
}

}  // namespace warpsolve::detail::verification
