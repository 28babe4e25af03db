// The diagonal preconditioner: Jacobi's for a square method, and column scaling for least squares.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/core/context.hpp"
#include "kernels/core/precision.hpp"
#include "solver/preconditioners/preconditioner.hpp"
#include "solver/survey/lines.hpp"

namespace warpsolve::detail {

/// Smaller entries are raised to this, which leaves room for the squares of what they are divided into.
template <class T>
double least_divisor() {
  return std::ldexp(1.0, -2 * Precision{scalar_type_of<PublicOf<T>>}.headroom());
}

/// A zero is left unscaled. A definite preconditioner takes the magnitude.
template <class Wide>
WARPSOLVE_HD Wide inverse_of_entry(Wide entry, bool definite, double least) {
  const double size = std::hypot(real_part(entry), imaginary_part(entry));
  if (size == 0) return make_scalar<Wide>(1, 0);
  const double divisor = std::fmax(size, least);
  if (definite) return make_scalar<Wide>(1 / divisor, 0);
  return make_scalar<Wide>(real_part(entry) / size / divisor, -imaginary_part(entry) / size / divisor);
}

template <class MatrixType>
PreparedPreconditioner set_up_jacobi(MatrixType& matrix, const PreconditionerRequest& request) {
  using T = MatrixType::Value;
  const std::int64_t size = matrix.facts().rows;
  PreparedPreconditioner made{
      .inverse_diagonal = matrix.context().allocator().template uninitialised<std::byte>(size * sizeof(T))};
  auto* const entries = reinterpret_cast<T*>(made.inverse_diagonal.data());
  matrix.diagonal(entries);
  matrix.context().for_each(
      size, [entries, scale = request.scale, definite = request.shape == Shape::hermitian,
             least = least_divisor<T>()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
        entries[i] = convert<T>(inverse_of_entry(scale * convert<WideOf<T>>(entries[i]), definite, least));
      });
  return made;
}

/// The diagonal of A^H W A, over all ranks.
inline Buffer<double> normal_diagonal(Context& context, Matrix& matrix,
                                      const PreconditionerRequest& request) {
  return line_squares(context, matrix, {request.scale, request.arrays.weights}).columns;
}

/// For a matrix that R and C equilibrate. A square method takes M^-1 = R C, turned against the phase of the
/// diagonal unless it must be definite, and a least-squares method takes R^2 among its weights.
template <class MatrixType>
PreparedPreconditioner set_up_equilibrated(MatrixType& matrix, const PreconditionerRequest& request) {
  using T = MatrixType::Value;
  using Real = RealOf<T>;
  const std::int64_t rows = matrix.facts().rows;
  const TermArrays<T> arrays = typed<T>(request.arrays);
  Allocator& memory = matrix.context().allocator();
  constexpr double most = std::min<double>(largest_real<T> / 64, 0x1p400);
  PreparedPreconditioner made;
  if (request.shape == Shape::any) {
    if (arrays.row_factors == nullptr) return made;
    made.weights = memory.uninitialised<std::byte>(rows * sizeof(Real));
    matrix.context().for_each(
        rows, [=, to = reinterpret_cast<Real*>(made.weights.data())] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
          const double weight = arrays.weight(i) * arrays.row_weight(i);
          to[i] = static_cast<Real>(weight > 0 ? std::fmin(std::fmax(weight, 1 / most), most) : 0);
        });
    return made;
  }
  made.inverse_diagonal = memory.zeroed<std::byte>(rows * sizeof(T));
  auto* const entries = reinterpret_cast<T*>(made.inverse_diagonal.data());
  if (request.shape != Shape::hermitian) matrix.diagonal(entries);
  matrix.context().for_each(rows, [=] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    const auto entry = convert<WideOf<T>>(entries[i]);
    const double size = std::hypot(real_part(entry), imaginary_part(entry));
    const double factor =
        std::fmin(std::fmax(std::sqrt(arrays.row_weight(i)) * arrays.factor(i), 1 / most), most);
    const auto turn = size > 0
                          ? make_scalar<WideOf<T>>(real_part(entry) / size, -imaginary_part(entry) / size)
                          : make_scalar<WideOf<T>>(1, 0);
    entries[i] = convert<T>(factor * turn);
  });
  return made;
}

template <class MatrixType>
PreparedPreconditioner set_up_column_scaling(MatrixType& matrix, const PreconditionerRequest& request) {
  using Real = RealOf<typename MatrixType::Value>;
  auto& context = matrix.context();
  const Buffer<double> squares = normal_diagonal(context, matrix, request);
  if (request.arrays.pieces != nullptr) level_cones(context, request.arrays, squares.data());
  PreparedPreconditioner made{
      .scaling = context.allocator().template uninitialised<std::byte>(squares.size() * sizeof(Real))};
  auto* const factors = reinterpret_cast<Real*>(made.scaling.data());
  context.for_each(squares.size(), [factors, from = squares.data(), damp = request.damp,
                                    least = least_divisor<Real>()] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
    const double square = from[j] + damp * damp;
    factors[j] = static_cast<Real>(square > 0 ? 1 / std::sqrt(std::fmax(square, least)) : 1);
  });
  if (request.damp > 0) made.largest_factor = extremes_of(context, factors, squares.size()).largest;
  return made;
}

}  // namespace warpsolve::detail
