// Problems for amg and ilu beyond the elliptic ones.
#pragma once

#include "tests/conformance/meshes.hpp"

namespace warpsolve::testing {

/// For each back end as its planner sets it up.
class Inverses : public Conformance {};

/// The differences along a square grid's links.
inline Sparse differences(int side) {
  Entries entries;
  int row = 0;
  for_each_link(side, [&](int point, int neighbour, bool is_upwind) {
    if (!is_upwind) return;
    entries.insert(entries.end(), {{row, point, 1}, {row, neighbour, -1}});
    ++row;
  });
  return assembled(row, side * side, entries);
}

inline void add_block(Entries& entries, const Sparse& block, Eigen::Index row, Eigen::Index column) {
  for (int i = 0; i < block.rows(); ++i) {
    for (Sparse::InnerIterator entry(block, i); entry; ++entry)
      entries.emplace_back(row + i, column + entry.col(), entry.value());
  }
}

inline Sparse stacked(const Sparse& top, const Sparse& bottom) {
  Entries entries;
  add_block(entries, top, 0, 0);
  add_block(entries, bottom, top.rows(), 0);
  return assembled(static_cast<int>(top.rows() + bottom.rows()), static_cast<int>(top.cols()), entries);
}

inline Sparse identity(Eigen::Index size) { return diagonal_of(std::vector(size, 1.0)); }

/// Solves for the image of `right`, and expects that back with no warning.
inline Summary expect_found(Subject& subject, const Sparse& a, const Vector& right,
                            const SolveOptions& options, double allowed) {
  const auto [summary, x] = subject.solve(a * right, options);
  EXPECT_EQ(summary.status, Status::converged);
  EXPECT_THAT(summary.warnings, ::testing::IsEmpty());
  EXPECT_LE(relative_error(x, right), allowed);
  return summary;
}

}  // namespace warpsolve::testing
