#include "solver/driver/probes.hpp"

#include <algorithm>
#include <cmath>

#include "solver/driver/spectrum.hpp"

namespace warpsolve::detail {
namespace {

// Of the random numbers.
constexpr std::uint64_t x_stream = 23;
constexpr std::uint64_t y_stream = 22;

/// A probe's vector is `unit` times a random one, and its product is brought back by `scale`.
struct Units {
  explicit Units(Exponents exponents)
      : unit(std::ldexp(1.0, exponents.unit())),
        scale(std::ldexp(1.0, -exponents.unit() - exponents.matrix)) {}
  double unit;
  double scale;
};

}  // namespace

int Probes::exponent_of(double size) const {
  const int limit = precision_.single() ? 126 : 1000;
  return size > 0 && std::isfinite(size) ? std::clamp(std::ilogb(size), -limit, limit) : 0;
}

Probes::Vector Probes::vector(std::int64_t length) {
  auto held = memory().zeroed<std::byte>(length * static_cast<std::int64_t>(precision_.bytes()));
  const VectorAt at{held.data(), length};
  return {std::move(held), at};
}

Probes::Vector Probes::random(std::int64_t length, std::uint64_t stream, double amplitude) {
  Vector made = vector(length);
  engine_.passes().randomise(made.at, stream, amplitude);
  return made;
}

void Probes::multiply(Operator& op, Direction direction, const Vector& in, const Vector& out) {
  const Multiply<void> one{nullptr, in.at.data, out.at.data};
  op.multiply(direction, {&one, 1}, engine_.context().stream());
}

Probes::Vector Probes::product(Operator& square, VectorAt in) {
  Vector out = vector(square.facts().rows);
  const Multiply<void> product{nullptr, in.data, out.at.data};
  square.multiply(Direction::forward, {&product, 1}, engine_.context().stream());
  return out;
}

Probes::Vector Probes::product(Direction direction, const Vector& in) {
  Vector out = vector(direction == Direction::forward ? rows() : cols());
  multiply(engine_.matrix(), direction, in, out);
  return out;
}

Comparison Probes::compare(const Vector& first, double first_scale, const Vector& second,
                           double second_scale) {
  return compare(first.at, first_scale, second.at.data, second_scale);
}

Comparison Probes::compare(VectorAt first, double first_scale, const void* second, double second_scale) {
  const auto result = memory().uninitialised<Comparison>(1);
  engine_.passes().compare(first, first_scale, second, second_scale, result.data());
  return memory().read(result.data());
}

double Probes::norm(VectorAt vector, const Metric<void>& metric) {
  const auto result = memory().uninitialised<double>(1);
  engine_.passes().safe_norm(vector, metric, result.data());
  return memory().read(result.data());
}

FirstProduct Probes::first_product(Operator& op, const void* weights) {
  const Vector x = random(op.facts().cols, x_stream, 1);
  const Vector image = vector(op.facts().rows);
  const auto norms = memory().uninitialised<double>(2);
  multiply(op, Direction::forward, x, image);
  engine_.passes().safe_norm(x.at, {}, norms.data());
  engine_.passes().safe_norm(image.at, {weights}, norms.data() + 1);
  const std::vector<double> found = memory().download(norms.data(), 2);
  const double gain = found[0] > 0 ? found[1] / found[0] : 0;
  return {gain, compare(random(op.facts().rows, y_stream, 1), 1, image, std::ldexp(1.0, -exponent_of(gain)))};
}

Comparison Probes::forward_with_y(Exponents exponents) {
  const Units units(exponents);
  const Vector image = product(Direction::forward, random(cols(), x_stream, units.unit));
  return compare(random(rows(), y_stream, 1), 1, image, units.scale);
}

Comparison Probes::image_of_y_with_x(Exponents exponents, Direction direction) {
  const Units units(exponents);
  const Vector image = product(direction, random(rows(), y_stream, units.unit));
  return compare(image, units.scale, random(cols(), x_stream, 1), 1);
}

Comparison Probes::both_products(Exponents exponents) {
  const Units units(exponents);
  const Vector x = random(cols(), x_stream, units.unit);
  const Vector forward = product(Direction::forward, x);
  return compare(forward, units.scale, product(Direction::adjoint, x), units.scale);
}

double Probes::squared_norm(Exponents exponents, const TermArrays<void>& arrays, int sweeps) {
  if (cols() == 0) return 0;
  const std::array vectors{vector(cols()), vector(cols())};
  const auto result = memory().uninitialised<Tridiagonal>(1);
  const double unit = Units(exponents).unit;
  const PassState first =
      engine_.passes().tridiagonalising(std::ldexp(1.0, -exponents.matrix), unit, result.data());
  const auto state = memory().copy_of(&first, 1);
  const Lockstep lockstep(engine_.context().ranks());
  engine_.passes().tridiagonalise({vectors[0].at.data, vectors[1].at.data}, unit, arrays, sweeps,
                                  state.data());
  const Tridiagonal found = memory().read(result.data());
  return std::isfinite(found.below.at(found.size - 1)) ? largest_eigenvalue(found) : not_formed;
}

}  // namespace warpsolve::detail
