// The textbook's formulas for one cone, in long double, whose range needs no scaling.
#pragma once

#include <valarray>

namespace warpsolve::testing::oracle {

using Real = long double;
using Vector = std::valarray<Real>;

Real dot(const Vector& x, const Vector& y);
Real norm(const Vector& x);
Real tail_norm(const Vector& x);
Real margin(const Vector& x);
Real barrier(const Vector& x);
Vector gradient(const Vector& x);
Vector hessian_product(const Vector& x, const Vector& v);
Vector inverse_hessian_product(const Vector& x, const Vector& v);
/// By bisection.
Real max_step(const Vector& x, const Vector& d);
/// By dropping the negative eigenvalues.
Vector projection(const Vector& x);
Vector jordan_product(const Vector& x, const Vector& y);
Vector jordan_quotient(const Vector& x, const Vector& y);

/// P(w^power) v, where P is the quadratic representation and w is the point with P(w) z = s.
Vector scaled(const Vector& s, const Vector& z, Real power, const Vector& v);

}  // namespace warpsolve::testing::oracle
