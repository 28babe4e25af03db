#include "solver/survey/geometric.hpp"

#include <algorithm>
#include <numeric>

namespace warpsolve::detail {
namespace {

using Vector = std::vector<double>;

// Along a chain whose entries all lean one way, as convection makes them, the exact minimiser would grow
// exponentially. This pull towards 1 ends that within some seventy links.
constexpr double ridge = 1e-4;

/// The unknowns are the rows' logarithms and then the columns'. Calls visit(row, column, log) with their
/// places.
template <class Visit>
void for_each_entry(const LogMagnitudes& entries, Visit visit) {
  const std::int64_t rows = std::ssize(entries.offsets) - 1;
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t k = entries.offsets[i]; k < entries.offsets[i + 1]; ++k)
      visit(i, rows + entries.columns[k], entries.logs[k]);
  }
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Conjugate gradients on the normal equations, preconditioned by the lines' lengths.
Vector solve(const LogMagnitudes& entries, const Vector& diagonal, Vector r) {
  const std::size_t size = r.size();
  const double most_iterations =
      std::clamp(3e8 / static_cast<double>(entries.logs.size() + size), 10.0, 500.0);
  Vector x(size);
  Vector p(size);
  Vector z(size);
  double last_gamma = 0;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    double largest_step = 0;
    for (std::size_t k = 0; k < size; ++k) {
      z[k] = diagonal[k] > 0 ? r[k] / diagonal[k] : 0;
      largest_step = std::max(largest_step, std::abs(z[k]));
    }
    if (largest_step < 1e-3) break;
    const double gamma = dot(r, z);
    for (std::size_t k = 0; k < size; ++k) {
      p[k] = z[k] + (iteration > 0 ? gamma / last_gamma * p[k] : 0);
      z[k] = diagonal[k] * p[k];
    }
    for_each_entry(entries, [&](std::int64_t i, std::int64_t j, float /*log*/) {
      z[i] += p[j];
      z[j] += p[i];
    });
    const double step = gamma / dot(p, z);
    for (std::size_t k = 0; k < size; ++k) {
      x[k] += step * p[k];
      r[k] -= step * z[k];
    }
    last_gamma = gamma;
  }
  return x;
}

}  // namespace

std::pair<Vector, Vector> geometric_factors(const LogMagnitudes& entries) {
  const std::int64_t rows = std::ssize(entries.offsets) - 1;
  Vector diagonal(rows + entries.cols);
  Vector rhs(diagonal.size());
  for_each_entry(entries, [&](std::int64_t i, std::int64_t j, float log) {
    for (const std::int64_t line : {i, j}) {
      diagonal[line] += 1 + ridge;
      rhs[line] -= log;
    }
  });
  Vector factors = solve(entries, diagonal, std::move(rhs));
  for (double& factor : factors) factor = std::exp2(std::clamp(factor, -480.0, 480.0));
  return {{factors.begin(), factors.begin() + rows}, {factors.begin() + rows, factors.end()}};
}

}  // namespace warpsolve::detail
