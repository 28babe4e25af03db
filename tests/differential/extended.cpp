#include "tests/differential/extended.hpp"

#include <cmath>
#include <utility>

namespace warpsolve::testing::extended {
namespace {

Number dot(const Vector& a, const Vector& b) {
  Number sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::conj(a[i]) * b[i];
  return sum;
}

void add(Vector& to, Number multiple, const Vector& v) {
  for (std::size_t i = 0; i < v.size(); ++i) to[i] += multiple * v[i];
}

Real normalise(Vector& v) {
  const Real length = norm(v);
  for (Number& element : v) element /= length;
  return length;
}

}  // namespace

Real norm(const Vector& v) { return std::sqrt(dot(v, v).real()); }

Vector multiply(const Columns& a, const Vector& x) {
  Vector image(a.back().size());
  for (std::size_t j = 0; j < a.size(); ++j) add(image, x[j], a[j]);
  return image;
}

Columns adjoint(const Columns& a) {
  Columns other(a.back().size(), Vector(a.size()));
  for (std::size_t j = 0; j < a.size(); ++j) {
    for (std::size_t i = 0; i < a[j].size(); ++i) other[i][j] = std::conj(a[j][i]);
  }
  return other;
}

Factors::Factors(Columns a) : q_(std::move(a)) {
  for (std::size_t j = 0; j < q_.size(); ++j) {
    norms_.push_back(normalise(q_[j]));
    r_.push_back(project_out(q_[j], j));
    r_.back().emplace_back(normalise(q_[j]));
  }
}

/// Gram-Schmidt, twice.
Vector Factors::project_out(Vector& v, std::size_t count) const {
  Vector parts(count);
  for (std::size_t k = 0; k < 2 * count; ++k) {
    const Number part = dot(q_[k % count], v);
    add(v, -part, q_[k % count]);
    parts[k % count] += part;
  }
  return parts;
}

Vector Factors::forward(Vector v) const {
  for (std::size_t j = 0; j < v.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) v[j] -= std::conj(r_[j][i]) * v[i];
    v[j] /= r_[j][j].real();
  }
  return v;
}

Vector Factors::backward(Vector v) const {
  for (std::size_t j = v.size(); j-- > 0;) {
    v[j] /= r_[j][j].real();
    for (std::size_t i = 0; i < j; ++i) v[i] -= r_[j][i] * v[j];
  }
  return v;
}

Vector Factors::solve(const Vector& b, const Vector& slopes) const {
  Vector rest = b;
  Vector parts = project_out(rest, q_.size());
  Vector scaled = slopes;
  for (std::size_t j = 0; j < scaled.size(); ++j) scaled[j] /= norms_[j];
  add(parts, -1, forward(scaled));
  Vector x = backward(parts);
  for (std::size_t j = 0; j < x.size(); ++j) x[j] /= norms_[j];
  return x;
}

Vector Factors::solve_adjoint(const Vector& c) const {
  Vector scaled = c;
  for (std::size_t j = 0; j < scaled.size(); ++j) scaled[j] /= norms_[j];
  return multiply(q_, forward(scaled));
}

Vector Factors::reject(Vector v) const {
  project_out(v, q_.size());
  return v;
}

double Factors::condition() const {
  Vector large(q_.size());
  for (std::size_t j = 0; j < large.size(); ++j) large[j] = std::sin(static_cast<Real>(j * j + 1));
  Vector small = large;
  Real squared = 0;
  for (int step = 0; step < 8; ++step) {
    const Vector image = multiply(r_, large);
    for (std::size_t j = 0; j < large.size(); ++j) large[j] = dot(r_[j], image);
    small = backward(forward(small));
    squared = normalise(large) * normalise(small);
  }
  return static_cast<double>(std::sqrt(squared));
}

namespace {

/// A sign that disagrees with x goes to zero, and a zero takes that of a gradient which outweighs l1.
int next_sign(int sign, Real x, Real gradient, Real l1, bool bounded) {
  if (sign != 0) return x * sign < 0 ? 0 : sign;
  return gradient > l1 ? 1 : (gradient < -l1 && !bounded ? -1 : 0);
}

}  // namespace

std::optional<Vector> solve_proximal(const Columns& a, const Vector& b, Real l1, bool bounded) {
  std::vector<int> signs(a.size());
  for (int pivot = 0; pivot < 200; ++pivot) {
    Columns free;
    Vector slopes;
    for (std::size_t j = 0; j < a.size(); ++j) {
      if (signs[j] == 0) continue;
      free.push_back(a[j]);
      slopes.emplace_back(l1 * signs[j]);
    }
    const Vector part = Factors(free).solve(b, slopes);
    Vector x(a.size());
    for (std::size_t j = 0, k = 0; j < a.size(); ++j) x[j] = signs[j] != 0 ? part[k++] : 0;
    Vector r = b;
    add(r, -1, multiply(a, x));
    bool optimal = true;
    for (std::size_t j = 0; j < a.size() && optimal; ++j) {
      const int wanted = next_sign(signs[j], x[j].real(), dot(a[j], r).real(), l1, bounded);
      optimal = std::exchange(signs[j], wanted) == wanted;
    }
    if (optimal) return x;
  }
  return std::nullopt;
}

}  // namespace warpsolve::testing::extended
