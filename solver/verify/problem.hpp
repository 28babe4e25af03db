// One right-hand side with its x, in the units of a ReferenceMatrix, and scaled so that b's largest entry is
// near 1.
#pragma once

#include "solver/verify/proximal.hpp"
#include "solver/verify/reference_matrix.hpp"

namespace warpsolve::detail::verification {

/// How far the working precision may move a computed norm.
struct Rounding {
  double typical = 0;  ///< Generous, if the errors of a long sum are independent.
  double worst = 0;    ///< If they all fall one way, as when the terms are equal.
};

/// The residuals of one vector.
struct Residuals {
  double norm = 0;         ///< |r|, where r = b - A x, with the penalty rows
  double misfit = 0;       ///< The same without them.
  double normal_norm = 0;  ///< |A^H r|, or the proximal step over its length. A NaN if that is not known.
  Rounding rounding;
  Rounding normal_rounding;
};

struct Problem {
  /// The vectors and the terms are in the caller's units. The prior may be empty.
  Problem(const ReferenceMatrix& of, Proximal terms, Vector rhs, Vector solution, const Vector& given_start,
          Vector prior);

  [[nodiscard]] Vector residual(const Vector& v) const;
  /// `step` is the length of the proximal step, if there is one.
  [[nodiscard]] Residuals residuals(const Vector& v, double step) const;
  /// The same problem in the unknowns x_j / factors[j], for a system whose columns were scaled to match.
  [[nodiscard]] Problem with_scaled_columns(const ReferenceMatrix& scaled, const RealVector& factors) const;

  const ReferenceMatrix* system;
  Proximal proximal;
  Vector b;
  Vector x;
  Vector start;  ///< The given one or zero, projected on the constraints.

  int rhs_exponent = 0;  ///< In the caller's units, W^1/2 b is b * 2^rhs_exponent.
  double underflow = 0;  ///< The norm of what x may have lost below the working precision's range.
};

}  // namespace warpsolve::detail::verification
