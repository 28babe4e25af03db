// The rows of difference matrices. Each kind of row calls emit(column, value) in column order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include <warpsolve/assembly_types.hpp>
#include <warpsolve/grid.hpp>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail::assembly {

/// Along one axis. The axes before it, and those after it, count as one each.
struct FirstDifferences {
  Grid<3> grid;  ///< Of the differences.
  std::int64_t points;
  bool dirichlet;
  double weight;

  template <class Emit>
  WARPSOLVE_HD void row(std::int64_t position, const Emit& emit) const {
    const GridIndex<3> at = grid.index(position);
    const std::int64_t upper = dirichlet ? at[1] : at[1] + 1;
    const std::int64_t column = (at[0] * points + upper) * grid.extent(2) + at[2];
    if (upper > 0) emit(column - grid.extent(2), -weight);
    if (upper < points) emit(column, weight);
  }
};

/// Over all axes. Those that the caller's grid lacks have one point and no weight.
struct SecondDifferences {
  Grid<max_stencil_axes> grid;
  bool dirichlet;
  double weights[max_stencil_axes];

  template <class Emit>
  WARPSOLVE_HD void row(std::int64_t position, const Emit& emit) const {
    const GridIndex<max_stencil_axes> at = grid.index(position);
    double centre = 0;
    for (int axis = 0; axis < max_stencil_axes; ++axis) {
      if (at[axis] > 0) emit(position - grid.stride(axis), weights[axis]);
      if (dirichlet || at[axis] > 0) centre -= weights[axis];
      if (dirichlet || at[axis] + 1 < grid.extent(axis)) centre -= weights[axis];
    }
    emit(position, centre);
    for (int axis = max_stencil_axes - 1; axis >= 0; --axis) {
      if (at[axis] + 1 < grid.extent(axis)) emit(position + grid.stride(axis), weights[axis]);
    }
  }
};

template <class Rows>
struct Stencil {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;
  std::vector<Rows> blocks{};  ///< Each has a row for each point of its grid.
};

/// Both refuse a matrix past the limits, and spacings whose weights `scalar` cannot hold.
Stencil<FirstDifferences> gradient_stencil(std::span<const std::int64_t> extents,
                                           const StencilOptions& options, ScalarType scalar);
Stencil<SecondDifferences> laplacian_stencil(std::span<const std::int64_t> extents,
                                             const StencilOptions& options, ScalarType scalar);

}  // namespace warpsolve::detail::assembly
