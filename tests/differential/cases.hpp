// Seeded small problems over methods, terms, starts, ranks and scales, each with its right answer.
#pragma once

#include <optional>
#include <string>
#include <warpsolve/options.hpp>

#include "tests/support/oracle.hpp"

namespace warpsolve::testing {

struct Case {
  Sparse a;
  Vector b;
  Vector start;  ///< Empty for none.
  Eigen::VectorXd weights;
  SolveOptions options;  ///< But for the weights.
  Vector right;
  /// With the rows and columns of a square system scaled, the rows of a wide one, and otherwise the columns.
  double condition = 0;
  /// Each unknown has a like share in b, and the matrix is even or the method scales it: so x is as well
  /// determined as that figure says.
  bool is_fair = false;
  /// The damping outweighs some columns of an uneven matrix, whose unknowns then have no share in b after
  /// all.
  bool is_swamped = false;
  bool has_no_exact_solution = false;  ///< Though it has no more rows than columns.
  std::string description;
};

/// Empty where the draw is beyond the scalar type's range or the oracle's precision.
std::optional<Case> draw_case(std::uint64_t seed, bool single, bool complex);

}  // namespace warpsolve::testing
