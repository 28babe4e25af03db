// What a matrix's entries say of it before anything is solved: how to equilibrate it.
// All of it is in the scaled problem's units.
#pragma once

#include <array>

#include "kernels/core/allocator.hpp"
#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

/// Which lines are scaled.
enum class Sides : std::uint8_t { none, rows, columns, both };

/// Lines whose norms are within this factor of each other are left as they are.
inline constexpr double even_spread = 16;

struct ScalesRequest {
  Sides sides = Sides::none;
  double scale = 1;                          ///< The stored matrix times this is the working one.
  double damp = 0;                           ///< Only with `columns`, as are cones.
  TermArrays<void> arrays{};                 ///< The weights and the cones.
  std::array<std::uint64_t, 2> revisions{};  ///< Of those two.

  bool operator==(const ScalesRequest&) const = default;
};

/// One side's factors, which are as far above 1 as below, so that they leave the most of a type's range.
struct Factors {
  Buffer<std::byte> values{};  ///< Real. Empty if the lines are even.
  double largest = 1;
  Buffer<std::byte> empty_lines{};  ///< Real: 1 for a line of zeros, and 0 for the rest. Empty if none is.

  [[nodiscard]] double spread() const { return largest * largest; }
};

/// R and C such that the lines of R W^(1/2) (A / 2^centre) C have norms near 1, on the sides that are scaled.
struct Scales {
  Factors rows{};
  Factors columns{};
  int centre = 0;
  /// A matrix of rank p has a singular value no larger than the norm of all but its p - 1 largest rows, or
  /// columns. This is that norm, where a side that may not be scaled is very uneven.
  double least_singular_value = infinity;
  /// Where the damping outweighs some columns: each column's factor, squared and over the largest; and the
  /// largest of those, as a share of the largest factor, once each is multiplied by its undamped norm.
  Buffer<std::byte> damped_factors{};
  double coupled_share = 1;
  /// More columns outweigh the damping than there are rows. The singular values that equal the damping then
  /// cost a Krylov method one iteration as they are, and one each if scaled.
  bool scatters_damping = false;
  bool out_of_range = false;  ///< The lines differ by more than factors of this type can make up.

  [[nodiscard]] bool is_even() const { return rows.values.size() + columns.values.size() == 0; }
};

template <class MatrixType>
Scales find_scales(MatrixType& matrix, const ScalesRequest& request);

}  // namespace warpsolve::detail
