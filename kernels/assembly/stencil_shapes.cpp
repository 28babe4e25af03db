#include "kernels/assembly/stencil_shapes.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail::assembly {
namespace {

std::int64_t checked_points(std::span<const std::int64_t> extents) {
  const std::int64_t points =
      std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
  if (points > max_dimension) {
    refuse("the grid has {} points, and a matrix may have at most {} columns", points, max_dimension);
  }
  return points;
}

/// One over each spacing to this power.
std::vector<double> checked_weights(std::size_t axes, const StencilOptions& options, int power,
                                    ScalarType scalar) {
  if (!options.spacing.empty() && options.spacing.size() != axes) {
    refuse("there are {} spacings, but the grid has {} axes", options.spacing.size(), axes);
  }
  const bool single = scalar == ScalarType::float32 || scalar == ScalarType::complex64;
  const double least = single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  // The Laplacian's diagonal adds up two weights for each axis.
  const double most = (single ? largest_real<float> : largest_real<double>) / (2 * max_stencil_axes);
  std::vector<double> weights(axes, 1);
  for (std::size_t axis = 0; axis < options.spacing.size(); ++axis) {
    const double spacing = options.spacing[axis];
    weights[axis] = 1 / (power == 1 ? spacing : spacing * spacing);
    if (const bool usable = spacing > 0 && weights[axis] >= least && weights[axis] <= most; !usable) {
      refuse("spacing[{}] is {}; it must be positive, and give entries within the range of {}", axis, spacing,
             to_string(scalar));
    }
  }
  return weights;
}

}  // namespace

Stencil<FirstDifferences> gradient_stencil(std::span<const std::int64_t> extents,
                                           const StencilOptions& options, ScalarType scalar) {
  const std::vector<double> weights = checked_weights(extents.size(), options, 1, scalar);
  const bool dirichlet = options.boundary == Boundary::dirichlet;
  Stencil<FirstDifferences> stencil{.cols = checked_points(extents)};
  if (stencil.cols == 0) return stencil;
  std::int64_t before = 1;
  for (std::size_t axis = 0; axis < extents.size(); before *= extents[axis++]) {
    const std::int64_t points = extents[axis];
    const Grid differences(before, dirichlet ? points + 1 : points - 1, stencil.cols / before / points);
    stencil.blocks.push_back({differences, points, dirichlet, weights[axis]});
    stencil.rows += differences.size();
    stencil.nnz += 2 * (dirichlet ? stencil.cols : differences.size());
  }
  if (stencil.rows > max_dimension) {
    refuse("the gradient has {} rows, and a matrix may have at most {}", stencil.rows, max_dimension);
  }
  return stencil;
}

Stencil<SecondDifferences> laplacian_stencil(std::span<const std::int64_t> extents,
                                             const StencilOptions& options, ScalarType scalar) {
  const std::vector<double> weights = checked_weights(extents.size(), options, 2, scalar);
  const std::int64_t points = checked_points(extents);
  Stencil<SecondDifferences> stencil{points, points, points};
  if (points == 0) return stencil;
  for (const std::int64_t extent : extents) stencil.nnz += 2 * (points - points / extent);
  std::int64_t padded[max_stencil_axes];
  std::fill(std::copy(extents.begin(), extents.end(), padded), std::end(padded), 1);
  SecondDifferences rows{Grid(padded), options.boundary == Boundary::dirichlet, {}};
  std::copy(weights.begin(), weights.end(), rows.weights);
  stencil.blocks.push_back(rows);
  return stencil;
}

}  // namespace warpsolve::detail::assembly
