// Dense least squares in extended precision, written out so that it shares nothing with the solver or the
// verifier. Columns are normalised first, so their units cost no accuracy.
#pragma once

#include <complex>
#include <optional>
#include <vector>

namespace warpsolve::testing::extended {

using Real = long double;
using Number = std::complex<Real>;
using Vector = std::vector<Number>;
using Columns = std::vector<Vector>;

Real norm(const Vector& v);
Vector multiply(const Columns& a, const Vector& x);
Columns adjoint(const Columns& a);

/// Of a matrix of full column rank.
class Factors {
 public:
  explicit Factors(Columns a);

  /// Minimises |A x - b|^2 / 2 + Re <slopes, x>.
  [[nodiscard]] Vector solve(const Vector& b, const Vector& slopes = {}) const;
  /// The least-norm y with A^H y = c.
  [[nodiscard]] Vector solve_adjoint(const Vector& c) const;
  /// What is left of v outside the range.
  [[nodiscard]] Vector reject(Vector v) const;
  /// With the columns normalised.
  [[nodiscard]] double condition() const;
  /// Takes those of v's parts that lie along the first `count` columns of Q out of it, and returns them.
  Vector project_out(Vector& v, std::size_t count) const;
  [[nodiscard]] const Columns& orthonormal() const { return q_; }

 private:
  [[nodiscard]] Vector forward(Vector v) const;
  [[nodiscard]] Vector backward(Vector v) const;

  Columns q_;
  Columns r_;
  std::vector<Real> norms_;
};

/// Minimises |A x - b|^2 / 2 + l1 |x|_1 over real x, which must not be negative if `bounded`, by Murty's
/// pivoting. It is empty if that does not end.
std::optional<Vector> solve_proximal(const Columns& a, const Vector& b, Real l1, bool bounded);

}  // namespace warpsolve::testing::extended
