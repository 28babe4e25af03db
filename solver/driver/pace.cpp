#include "solver/driver/pace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpsolve::detail {

double iteration_seconds(std::int64_t nnz, bool on_gpu) {
  // On an H100, and on two cores.
  return on_gpu ? 6e-6 + 9e-12 * static_cast<double>(nnz) : 1e-6 + 7e-10 * static_cast<double>(nnz);
}

double multigrid_cost(std::int64_t nnz, bool on_gpu) {
  const double millions = 1e-6 * static_cast<double>(nnz);
  // A matrix that fits in the cache speeds up the iteration more than the set-up.
  if (!on_gpu) return 200 + 200 / (1 + millions);
  // A set-up has several hundred launches, however small the matrix.
  return (6e-3 + 1.5e-3 * millions) / iteration_seconds(nnz, on_gpu);
}

PaceWatch PaceWatch::before_remedy(double cost, std::int64_t unknowns, std::int64_t nnz) {
  // A Laplacian's residual stands still until the method has crossed the mesh, and then needs some three
  // crossings more. A cube is the quickest to cross, so if it would be done in time, its plateau is waited
  // out. Longer rows than a cube's stencil has are those of coupled fields, which take far longer.
  const double crossing = nnz <= 27 * unknowns ? std::cbrt(static_cast<double>(unknowns)) : 0;
  return {cost, std::llround(std::max({4.0, cost / 18, 4 * crossing < cost ? crossing : 0}))};
}

PaceWatch PaceWatch::under_remedy(std::int64_t unknowns) {
  // A plain method that is slow takes a few crossings of a square, and an iteration here costs a few of its.
  constexpr std::int64_t first_review = 40;
  return {400 + std::sqrt(static_cast<double>(unknowns)), first_review};
}

double PaceWatch::review(const Excess& excess) {
  const auto span = static_cast<double>(next_review_ - last_review_);
  last_review_ = std::exchange(next_review_, next_review_ * 3 / 2);
  const std::optional<Excess> before = std::exchange(last_excess_, excess);
  if (!before || std::ranges::min(excess) <= 1) return 0;
  double left = infinity;
  for (std::size_t test = 0; test < excess.size(); ++test) {
    const double fall = std::log(before->at(test) / excess.at(test));
    if (fall > 0) left = std::min(left, span * std::log(excess.at(test)) / fall);
  }
  // A method whose end has twice receded is still slowing down.
  recessions_ = left > std::exchange(last_left_, left) ? recessions_ + 1 : 0;
  return recessions_ >= 2 ? 2 * left : left;
}

}  // namespace warpsolve::detail
