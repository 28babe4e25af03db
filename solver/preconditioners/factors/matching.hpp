// Pivots chosen before a factorisation, with the scaling that makes them the largest entries.
#pragma once

#include <vector>

#include "solver/preconditioners/factors/host_csr.hpp"

namespace warpsolve::detail::factors {

struct Matching {
  std::vector<int> column_of_row;  ///< A permutation, even where some rows found no entry.
  /// Under these, no entry exceeds 1, and the matched ones equal it.
  std::vector<double> row_factors;
  std::vector<double> column_factors;
};

/// The matching with the largest product of magnitudes.
Matching heaviest_matching(const Pattern& pattern, const std::vector<double>& magnitudes);

}  // namespace warpsolve::detail::factors
