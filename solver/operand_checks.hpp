// Whether a user's vectors fit the matrix and the engine.
#pragma once

#include <warpsolve/columns.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

void check_vector(const Engine& engine, Operand<const void> vector, const char* name, bool spans_rows);

/// The columns of b and x, once checked. Strides are in bytes.
struct Systems {
  const std::byte* b = nullptr;  ///< Null stands for seeded noise.
  std::byte* x = nullptr;        ///< Null if it is not wanted.
  std::size_t count = 1;
  std::size_t b_stride = 0;
  std::size_t x_stride = 0;
};

Systems check_systems(const Engine& engine, const UntypedColumns<const void>& b,
                      const UntypedColumns<void>& x, std::size_t scalar_bytes);

}  // namespace warpsolve::detail
