#include "solver/matrix_norm.hpp"

#include <algorithm>
#include <cmath>

namespace warpsolve::detail {
namespace {

/// Whether every eigenvalue is below `shift`: the pivots of the shifted matrix are then all negative.
bool all_below(const Tridiagonal& matrix, double shift) {
  double pivot = -1;
  for (int k = 0; k < matrix.size; ++k) {
    const double coupling = k > 0 ? matrix.below[k - 1] : 0;
    pivot = matrix.diagonal[k] - shift - coupling * coupling / pivot;
    if (!(pivot < 0)) return false;
  }
  return true;
}

}  // namespace

int matrix_exponent(const Engine& engine, ScalarType scalar) {
  const double largest = engine.facts().largest_entry;
  const int limit = is_single(scalar) ? 126 : 1000;
  return largest > 0 ? std::clamp(std::ilogb(largest), -limit, limit) : 0;
}

double largest_eigenvalue(const Tridiagonal& matrix) {
  double low = 0;
  for (int k = 0; k < matrix.size; ++k) low = std::max(low, matrix.diagonal[k]);
  // The matrix is positive semidefinite, so no entry exceeds the largest on its diagonal.
  double high = 3 * low;
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = (low + high) / 2;
    (all_below(matrix, middle) ? high : low) = middle;
  }
  return low;
}

double scaled_squared_norm(Engine& engine, ScalarType scalar) {
  if (!engine.matrix_squared) {
    engine.matrix_squared = engine.facts().largest_entry > 0
                                ? largest_eigenvalue(engine.tridiagonalise({matrix_exponent(engine, scalar)}))
                                : 0;
  }
  return *engine.matrix_squared;
}

double matrix_norm(Engine& engine, ScalarType scalar) {
  return std::ldexp(std::sqrt(scaled_squared_norm(engine, scalar)), matrix_exponent(engine, scalar));
}

}  // namespace warpsolve::detail
