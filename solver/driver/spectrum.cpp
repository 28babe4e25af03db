#include "solver/driver/spectrum.hpp"

#include <algorithm>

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

double largest_eigenvalue(const Tridiagonal& matrix) {
  double low = 0;
  for (int k = 0; k < matrix.size; ++k) low = std::max(low, matrix.diagonal[k]);
  // No entry of such a matrix exceeds the largest on its diagonal.
  double high = 3 * low;
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = (low + high) / 2;
    (all_below(matrix, middle) ? high : low) = middle;
  }
  return low;
}

}  // namespace warpsolve::detail
