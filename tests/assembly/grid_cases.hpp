// The loops over a grid, as one set of cases for the host's compiler and for nvcc.
#pragma once

#include <cmath>
#include <warpsolve/grid_loops.hpp>

#include "tests/assembly/place.hpp"

namespace warpsolve::testing {

struct MarkPoint {
  std::int64_t* marks;
  WARPSOLVE_HOST_DEVICE void operator()(const GridIndex<4>& at) const {
    marks[at.position] += 1 + at[0] * 1000000 + at[1] * 10000 + at[2] * 100 + at[3];
  }
};

struct ProductOfCoordinates {
  WARPSOLVE_HOST_DEVICE std::int64_t operator()(const GridIndex<4>& at) const {
    return (at[0] + 1) * (at[1] + 1) * (at[2] + 1) * (at[3] + 1);
  }
};

/// The product of the first n is n + 1.
struct Telescoping {
  WARPSOLVE_HOST_DEVICE double operator()(const GridIndex<4>& at) const {
    return static_cast<double>(at.position + 2) / static_cast<double>(at.position + 1);
  }
};

struct Tenth {
  WARPSOLVE_HOST_DEVICE float operator()(const GridIndex<4>& /*at*/) const { return 0.1F; }
};

using GridLoops = AssemblyTest;

TEST_F(GridLoops, EachPointIsVisitedOnce) {
  for (const Grid<4>& grid : {Grid(21, 31, 41, 51), Grid(1, 1, 1, 1), Grid(3, 0, 2, 2), Grid(2, 1, 32, 32)}) {
    std::vector<std::int64_t> expected;
    for (int i = 0; i < grid.extent(0); ++i) {
      for (int j = 0; j < grid.extent(1); ++j) {
        for (int k = 0; k < grid.extent(2); ++k) {
          for (int l = 0; l < grid.extent(3); ++l)
            expected.push_back(1 + i * 1000000 + j * 10000 + k * 100 + l);
        }
      }
    }
    const Held marks(std::vector<std::int64_t>(expected.size()));
    for_each(assembler, grid, MarkPoint{marks.data()});
    EXPECT_TRUE(same_bits(marks.read(), expected));
  }
}

TEST_F(GridLoops, SumsAndProductsMatchClosedForms) {
  const Grid grid(21, 31, 41, 51);
  constexpr double points = 21 * 31 * 41 * 51;
  EXPECT_EQ(transform_reduce<std::int64_t>(assembler, grid, Reduce::sum, ProductOfCoordinates{}),
            std::int64_t{231} * 496 * 861 * 1326);
  EXPECT_EQ(transform_reduce(assembler, grid, Reduce::sum, Tenth{}), points * 0.1F);
  EXPECT_NEAR(transform_reduce(assembler, grid, Reduce::product, Telescoping{}), points + 1, 1e-10 * points);
  EXPECT_EQ(
      transform_reduce<std::int64_t>(assembler, Grid(1, 1, 20, 1), Reduce::product, ProductOfCoordinates{}),
      2432902008176640000);
  EXPECT_EQ(transform_reduce(assembler, Grid(5, 5, 0, 5), Reduce::sum, Tenth{}), 0);
  EXPECT_EQ(transform_reduce(assembler, Grid(5, 5, 0, 5), Reduce::product, Tenth{}), 1);
}

TEST_F(GridLoops, RoundAsOneThreadOnTheHostDoes) {
  HostAssembler one_thread({.threads = 1});
  const Grid grid(21, 31, 41, 51);
  for (const Reduce reduce : {Reduce::sum, Reduce::product}) {
    EXPECT_EQ(transform_reduce(assembler, grid, reduce, Telescoping{}),
              transform_reduce(one_thread, grid, reduce, Telescoping{}));
  }
}

}  // namespace warpsolve::testing
