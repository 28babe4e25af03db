// The matrix's scale and spectral norm.
#pragma once

#include <warpsolve/scalar.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

inline bool is_single(ScalarType scalar) {
  return scalar == ScalarType::float32 || scalar == ScalarType::complex64;
}

/// The power of two near the largest entry, kept to where its inverse is a normal number.
int matrix_exponent(const Engine& engine, ScalarType scalar);

double largest_eigenvalue(const Tridiagonal& matrix);

/// |A / 2^matrix_exponent|^2, from below. The first call overwrites the engine's vectors.
double scaled_squared_norm(Engine& engine, ScalarType scalar);

/// |A|, from the same estimate.
double matrix_norm(Engine& engine, ScalarType scalar);

}  // namespace warpsolve::detail
