// Minimises |A x - b| over x in a product of second-order cones, by primal-dual path following with
// Nesterov-Todd scaling. At the optimum z = A'(A x - b) is in the cones too, and x o z = 0. Each step is
// Newton's towards x o z = mu e, for a mu that shrinks.
//
//   cone_least_squares A.mtx b.mtx sizes.mtx x.mtx
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>
#include <warpsolve/warpsolve.hpp>

namespace {

using Vector = std::vector<double>;

double dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}
double norm(const Vector& x) { return std::sqrt(dot(x, x)); }

/// x + a y.
Vector plus(Vector x, double a, const Vector& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += a * y[i];
  return x;
}

Vector conjugate_gradients(const auto& multiply, Vector r, double tolerance) {
  Vector u(r.size());
  Vector p = r;
  double square = dot(r, r);
  for (std::size_t k = 0; square > tolerance * tolerance && k < 20 * r.size(); ++k) {
    const Vector q = multiply(p);
    const double step = square / dot(p, q);
    u = plus(u, step, p);
    r = plus(r, -step, q);
    p = plus(r, dot(r, r) / square, p);
    square = dot(r, r);
  }
  return u;
}

bool minimise(warpsolve::Solver<double>& a, const Vector& b, warpsolve::Cones<double>& cones, Vector& x) {
  const Vector zero(x.size());
  Vector at_b = zero;
  a.multiply_adjoint(b, at_b);
  if (at_b == zero) return true;
  Vector e = zero;
  cones.fill_identity(e);
  // Starting at the data's scale makes the iterates independent of its units.
  Vector z = plus(zero, norm(at_b), e);
  x = plus(zero, 1 / std::pow(a.matrix_norm(), 2), z);

  Vector w = zero;
  Vector lambda = zero;
  const auto scaled = [&](Vector v) {
    cones.scaling_product(w, v, v);
    return v;
  };
  Vector image(b.size());
  const auto normal = [&](Vector v) {
    a.multiply(v, image);
    a.multiply_adjoint(image, v);
    return v;
  };

  double step = 0;
  for (int iteration = 0; iteration < 60; ++iteration) {
    const Vector residual = plus(plus(normal(x), -1, at_b), -1, z);
    const double gap = dot(x, z) / dot(b, b);
    const double infeasibility = norm(residual) / norm(at_b);
    std::printf("%3d  gap %.1e  infeasibility %.1e\n", iteration, gap, infeasibility);
    if (gap <= 1e-12 && infeasibility <= 1e-10) return true;
    // Where b can be fitted exactly, z sinks into rounding before the gap closes.
    a.multiply(x, image);
    if (norm(plus(image, -1, b)) <= 1e-8 * norm(b)) return true;

    // With dx = W u:  (I + W A'A W) u = lambda \ (mu e) - lambda - W residual.
    const double mu = std::max(0.1, 1 - step) * dot(x, z) / cones.count();
    cones.nt_scaling(x, z, w, lambda);
    Vector right = plus(zero, mu, e);
    cones.jordan_divide(lambda, right, right);
    right = plus(plus(right, -1, lambda), -1, scaled(residual));
    const auto newton = [&](const Vector& u) { return plus(u, 1, scaled(normal(scaled(u)))); };
    // An inexact u only shifts the target, where lambda is about sqrt(mu) in size.
    const Vector dx = scaled(conjugate_gradients(newton, right, 0.01 * std::sqrt(mu)));
    const Vector dz = plus(residual, 1, normal(dx));

    step = std::min({1.0, 0.95 * cones.max_step(x, dx), 0.95 * cones.max_step(z, dz)});
    x = plus(x, step, dx);
    z = plus(z, step, dz);
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::fputs("usage: cone_least_squares A.mtx b.mtx sizes.mtx x.mtx\n", stderr);
    return 2;
  }
  warpsolve::Solver a(warpsolve::read_matrix<double>(argv[1]));
  const Vector b = warpsolve::read_vector<double>(argv[2]);
  const Vector sizes = warpsolve::read_vector<double>(argv[3]);
  const auto is_size = [&](double size) { return size >= 1 && size <= a.cols() && size == std::floor(size); };
  if (!std::ranges::all_of(sizes, is_size) || std::reduce(sizes.begin(), sizes.end()) != a.cols()) {
    std::fputs("the sizes must be whole numbers, 1 or more, that add up to the columns of A\n", stderr);
    return 2;
  }
  warpsolve::Cones<double> cones(std::vector<std::int64_t>(sizes.begin(), sizes.end()));
  Vector x(a.cols());
  if (!minimise(a, b, cones, x)) {
    std::fputs("did not converge\n", stderr);
    return 1;
  }
  warpsolve::write_vector(argv[4], x);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
