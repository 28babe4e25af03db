// The order in which a complete factorisation takes the unknowns, and what it will then cost.
#pragma once

#include <vector>

#include "solver/preconditioners/factors/host_csr.hpp"

namespace warpsolve::detail::factors {

struct Ordering {
  Pattern pattern;  ///< Whose it is.
  bool allows_pivoting = false;
  std::vector<int> place{};  ///< Of each column.
  /// The entries of one factor, and the sum of the squares of its columns' lengths. Both are infinite where
  /// the first would pass most_factor_entries. With pivoting they are bounds.
  double entries = 0;
  double squares = 0;
};

/// With its indices, that is 2.4 GB in real numbers.
inline constexpr double most_factor_entries = 2e8;

/// A model of one core.
inline double ordering_seconds(double entries) { return 3e-4 + 2e-7 * entries; }

/// By approximate minimum degree: of A + A^H, or else of A^H A, whose Cholesky factor holds the
/// factors of A under any exchange of rows.
Ordering order(Pattern pattern, bool allows_pivoting);

}  // namespace warpsolve::detail::factors
