// The inverse of the coarsest level's matrix, which is formed on the host.
#pragma once

#include <vector>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail::multigrid {

template <class Wide>
struct DenseInverse {
  std::vector<Wide> cells;  ///< Row by row.
  int lost_pivots = 0;
  double least_pivot = infinity;  ///< Of the others.
};

/// `cells` has the matrix row by row. Pivots of `noise` or less are lost, and the largest stands in for them,
/// so that a singular matrix gives a modest inverse of full rank. A Hermitian one gives a positive definite
/// one.
template <class Wide>
DenseInverse<Wide> invert_coarsest(std::vector<Wide> cells, int size, bool hermitian, double noise);

}  // namespace warpsolve::detail::multigrid
