// Diffusion on a square grid, with the boundaries and the drift that people give it.
#pragma once

#include <algorithm>
#include <vector>

#include "tests/support/oracle.hpp"

namespace warpsolve::testing {

using Entries = std::vector<Eigen::Triplet<Number>>;

inline Sparse assembled(int rows, int cols, const Entries& entries) {
  Sparse a(rows, cols);
  a.setFromTriplets(entries.begin(), entries.end());
  return a;
}

/// Calls couple(point, neighbour, is_upwind) for each link of a square grid, both ways.
template <class Couple>
void for_each_link(int side, Couple couple) {
  for (int point = 0; point < side * side; ++point) {
    for (const int before : {point % side > 0 ? point - 1 : -1, point - side}) {
      if (before < 0) continue;
      couple(point, before, true);
      couple(before, point, false);
    }
  }
}

/// Diffusion, and a drift that is differenced upwind. The boundary is free.
inline Entries plate(int side, double drift = 0) {
  Entries entries;
  for_each_link(side, [&](int point, int neighbour, bool is_upwind) {
    const double weight = 1 + (is_upwind ? drift : 0);
    entries.emplace_back(point, point, weight);
    entries.emplace_back(point, neighbour, -weight);
  });
  return entries;
}

inline bool is_on_edge(int point, int side) {
  return std::min(point % side, point / side) == 0 || std::max(point % side, point / side) == side - 1;
}

/// Holds the edge of a plate at value(point) by a penalty, and returns the right-hand side.
template <class Value>
Vector hold_edge(Entries& entries, int side, double penalty, Value value) {
  Vector b = Vector::Zero(side * side);
  for (int point = 0; point < side * side; ++point) {
    if (!is_on_edge(point, side)) continue;
    entries.emplace_back(point, point, penalty);
    b[point] = penalty * value(point);
  }
  return b;
}

}  // namespace warpsolve::testing
