// Problems for multigrid, and the check of an answer by its recomputed residual.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "tests/conformance/plates.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {

/// A plate whose edge leaks, with weight(point, neighbour) on each link.
template <class Weight>
Sparse diffusion(int side, Weight weight, double leak = 1) {
  Entries entries;
  for_each_link(side, [&](int point, int neighbour, bool /*is_upwind*/) {
    const double link = weight(std::min(point, neighbour), std::max(point, neighbour));
    entries.insert(entries.end(), {{point, point, link}, {point, neighbour, -link}});
  });
  if (leak > 0) hold_edge(entries, side, leak, [](int) { return 0; });
  return assembled(side * side, side * side, entries);
}

inline Sparse poisson(int side, double leak = 1) {
  return diffusion(side, [](int, int) { return 1; }, leak);
}

inline Sparse transport(int side, double drift) {
  Entries entries = plate(side, drift);
  hold_edge(entries, side, 1 + drift, [](int) { return 0; });
  return assembled(side * side, side * side, entries);
}

/// Springs along the sides and diagonals of a grid, with x and y interleaved. The first `held` nodes are
/// anchored.
inline Sparse truss(int length, int width, int held) {
  Entries entries;
  const auto add_spring = [&](int from, int to, std::array<double, 2> along) {
    for (int k = 0; k < 4; ++k) {
      const double stiffness = along.at(k / 2) * along.at(k % 2);
      for (const auto& [i, j] : {std::pair(from, to), std::pair(to, from)}) {
        entries.insert(entries.end(), {{2 * i + k / 2, 2 * i + k % 2, stiffness},
                                       {2 * i + k / 2, 2 * j + k % 2, -stiffness}});
      }
    }
  };
  for (int node = 0; node < length * width; ++node) {
    for (const auto& [dx, dy] : {std::pair(0, 1), std::pair(1, -1), std::pair(1, 0), std::pair(1, 1)}) {
      const int y = node % width + dy;
      if (node / width + dx < length && y >= 0 && y < width)
        add_spring(node, node + dx * width + dy, {1.0 * dx, 1.0 * dy});
    }
    if (node < held)
      entries.insert(entries.end(), {{2 * node, 2 * node, 4}, {2 * node + 1, 2 * node + 1, 4}});
  }
  return assembled(2 * length * width, 2 * length * width, entries);
}

/// The truss's turn about its first node.
inline Vector rotation(int length, int width) {
  Vector turn(2 * length * width);
  for (int node = 0; node < length * width; ++node) {
    const int x = node / width;
    turn.segment(2 * node, 2) << -(node % width), x;
  }
  return turn;
}

/// Solves for a random x, and returns the summary. Each row's residual counts over its diagonal.
inline Summary expect_solved(Subject& subject, const Sparse& a, const SolveOptions& options, bool complex,
                             double allowed) {
  const Vector b = a * random_vector(a.cols(), complex, 1);
  const auto [summary, x] = subject.solve(b, options);
  EXPECT_EQ(summary.status, Status::converged) << ::testing::PrintToString(summary.warnings);
  const Eigen::VectorXd rows = a.diagonal().cwiseAbs().cwiseInverse();
  EXPECT_LE(rows.cwiseProduct(b - a * x).norm(), allowed * rows.cwiseProduct(b).norm());
  return summary;
}

inline Multigrid hierarchy_of(const Summary& summary) {
  EXPECT_EQ(summary.precondition, Preconditioner::amg);
  return summary.multigrid.value_or(Multigrid{});
}

}  // namespace warpsolve::testing
