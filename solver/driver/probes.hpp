// What a matrix's products with seeded random vectors say of it. Each probe has vectors of its own, and keeps
// nothing. Results are in the scaled problem's units unless they say otherwise.
#pragma once

#include "kernels/core/precision.hpp"
#include "solver/driver/exponents.hpp"
#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

/// Of one product with a random x, which is all that a dear operator is first asked for.
struct FirstProduct {
  double gain = 0;      ///< |A x| / |x| in the user's units, with the weights if there are any.
  Comparison with_y{};  ///< A random y with A x, once that is scaled by exponent_of(gain).
};

class Probes {
 public:
  struct Vector {
    Buffer<std::byte> memory;
    VectorAt at;
  };

  Probes(Engine& engine, Precision precision) : engine_(engine), precision_(precision) {}

  /// The power of two near a size, kept to where its inverse is a normal number.
  [[nodiscard]] int exponent_of(double size) const;

  FirstProduct first_product(Operator& op, const void* weights = nullptr);
  /// For the same x and y: y with A x, and A^H y, or A y, with x.
  Comparison forward_with_y(Exponents exponents);
  Comparison image_of_y_with_x(Exponents exponents, Direction direction);
  /// A x with A^H x.
  Comparison both_products(Exponents exponents);

  /// |W^(1/2) A D|^2 from below, or a NaN.
  double squared_norm(Exponents exponents, const TermArrays<void>& arrays,
                      int sweeps = Tridiagonal::capacity);

  /// What the probes are made of. The last two wait, and are of this rank's elements.
  Vector vector(std::int64_t length);
  Vector random(std::int64_t length, std::uint64_t stream, double amplitude);
  Vector product(Direction direction, const Vector& in);
  Vector product(Operator& square, VectorAt in);
  Comparison compare(VectorAt first, double first_scale, const void* second, double second_scale);
  double norm(VectorAt vector, const Metric<void>& metric = {});

 private:
  [[nodiscard]] Allocator& memory() const { return engine_.context().allocator(); }
  [[nodiscard]] std::int64_t rows() const { return engine_.matrix().facts().rows; }
  [[nodiscard]] std::int64_t cols() const { return engine_.matrix().facts().cols; }
  void multiply(Operator& op, Direction direction, const Vector& in, const Vector& out);
  Comparison compare(const Vector& first, double first_scale, const Vector& second, double second_scale);

  Engine& engine_;
  Precision precision_;
};

}  // namespace warpsolve::detail
