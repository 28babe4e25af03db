#pragma once

#include "tests/support/oracle.hpp"

namespace warpsolve::testing {

/// Tall, of full rank and well conditioned, in a pattern that most layouts hold.
struct Problem {
  explicit Problem(bool complex)
      : a(random_diagonals(90, 40, {-50, -49, -30, -20, -7, -1, 0, 1, 5}, complex, 1)),
        solution(random_vector(40, complex, 2)),
        consistent(a * solution),
        inconsistent(random_vector(90, complex, 3)) {}
  Sparse a;
  Vector solution;
  Vector consistent;
  Vector inconsistent;
};

}  // namespace warpsolve::testing
