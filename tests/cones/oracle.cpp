#include "tests/cones/oracle.hpp"

#include <cmath>
#include <limits>

namespace warpsolve::testing::oracle {
namespace {

constexpr Real infinity = std::numeric_limits<Real>::infinity();

Vector reflected(const Vector& x) {
  Vector y = -x;
  y[0] = x[0];
  return y;
}

Real determinant(const Vector& x) { return margin(x) * (x[0] + tail_norm(x)); }

/// Applies f to the eigenvalues, x0 + |x1| and x0 - |x1|.
Vector spectral(const Vector& x, auto f) {
  const Real radius = tail_norm(x);
  const Real high = f(x[0] + radius);
  const Real low = f(x[0] - radius);
  Vector y = x * (radius > 0 ? (high - low) / (2 * radius) : 0);
  y[0] = (high + low) / 2;
  return y;
}

Vector raised(const Vector& x, Real power) {
  return spectral(x, [&](Real eigenvalue) { return std::pow(eigenvalue, power); });
}

Vector quadratic(const Vector& x, const Vector& v) {
  return Real{2} * jordan_product(x, jordan_product(x, v)) - jordan_product(jordan_product(x, x), v);
}

/// Compensated, so that a million terms cost no digits.
Real sum_of_products(const Vector& x, const Vector& y, std::size_t first) {
  Real sum = 0;
  Real lost = 0;
  for (std::size_t i = first; i < x.size(); ++i) {
    const Real term = x[i] * y[i] - lost;
    lost = ((sum + term) - sum) - term;
    sum += term;
  }
  return sum;
}

}  // namespace

Real dot(const Vector& x, const Vector& y) { return sum_of_products(x, y, 0); }
Real norm(const Vector& x) { return std::sqrt(dot(x, x)); }
Real tail_norm(const Vector& x) { return std::sqrt(sum_of_products(x, x, 1)); }
Real margin(const Vector& x) { return x[0] - tail_norm(x); }
Real barrier(const Vector& x) { return margin(x) > 0 ? -std::log(determinant(x)) : infinity; }
Vector gradient(const Vector& x) { return Real{-2} * raised(x, -1); }
Vector hessian_product(const Vector& x, const Vector& v) { return Real{2} * quadratic(raised(x, -1), v); }
Vector inverse_hessian_product(const Vector& x, const Vector& v) { return quadratic(x, v) / Real{2}; }

Real max_step(const Vector& x, const Vector& d) {
  if (margin(d) >= 0) return infinity;
  if (norm(x) == 0) return 0;
  const auto stays = [&](Real step) { return margin(x + step * d) >= 0; };
  Real low = 0;
  Real high = norm(x) / norm(d);
  while (stays(high)) high *= 2;
  while (high - low > 1e-17L * high && high > std::numeric_limits<Real>::min()) {
    const Real middle = (low + high) / 2;
    (stays(middle) ? low : high) = middle;
  }
  return low;
}

Vector projection(const Vector& x) {
  return spectral(x, [](Real eigenvalue) { return std::fmax(eigenvalue, Real{0}); });
}

Vector jordan_product(const Vector& x, const Vector& y) {
  Vector product = x[0] * y + y[0] * x;
  product[0] = dot(x, y);
  return product;
}

Vector jordan_quotient(const Vector& x, const Vector& y) {
  const Real head = dot(reflected(x), y) / determinant(x);
  Vector quotient = (y - head * x) / x[0];
  quotient[0] = head;
  return quotient;
}

Vector scaled(const Vector& s, const Vector& z, Real power, const Vector& v) {
  const Vector root = raised(s, 0.5);
  const Vector w = quadratic(root, raised(quadratic(root, z), -0.5));
  return quadratic(raised(w, power), v);
}

}  // namespace warpsolve::testing::oracle
