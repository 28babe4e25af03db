#include "solver/driver/pace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpsolve::detail {

double multigrid_cost(std::int64_t nnz, bool on_gpu) {
  const double millions = 1e-6 * static_cast<double>(nnz);
  // A matrix that fits in the cache speeds up the iteration more than the set-up.
  if (!on_gpu) return 200 + 200 / (1 + millions);
  // Microseconds on an H100. A set-up has several hundred launches, however small the matrix.
  return (6000 + 1500 * millions) / (6 + 9 * millions);
}

PaceWatch PaceWatch::before_multigrid(double cost, std::int64_t rows, std::int64_t nnz) {
  // A Laplacian's residual stands still until the method has crossed the mesh, and then needs some three
  // crossings more. A cube is the quickest to cross, so if it would be done in time, its plateau is waited
  // out. Longer rows than a cube's stencil has are those of coupled fields, which take far longer.
  const double crossing = nnz <= 27 * rows ? std::cbrt(static_cast<double>(rows)) : 0;
  return {cost, std::llround(std::max({4.0, cost / 18, 4 * crossing < cost ? crossing : 0}))};
}

PaceWatch PaceWatch::under_multigrid(std::int64_t rows) {
  // A plain method that is slow takes a few crossings of a square, and an iteration here costs a few of its.
  constexpr std::int64_t first_review = 40;
  return {400 + std::sqrt(static_cast<double>(rows)), first_review};
}

bool PaceWatch::is_too_slow(double excess) {
  const auto span = static_cast<double>(next_review_ - last_review_);
  last_review_ = std::exchange(next_review_, next_review_ * 3 / 2);
  const std::optional<double> before = std::exchange(last_excess_, excess);
  // Whether the rest, at the rate since the last review, would cost more.
  return before && excess > 1 && span * std::log(excess) > cost_ * std::log(*before / excess);
}

}  // namespace warpsolve::detail
