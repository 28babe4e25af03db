// What a preconditioner is set up from, and what it then is. All of it is in the scaled problem's units.
#pragma once

#include <memory>
#include <warpsolve/options.hpp>

#include "kernels/core/allocator.hpp"
#include "kernels/core/operator.hpp"
#include "solver/methods/common/operands.hpp"
#include "solver/methods/table.hpp"

namespace warpsolve::detail {

/// Blocks that are detected are no larger than the first, and those that are asked for than the second.
inline constexpr int largest_detected_block = 16;
inline constexpr int largest_block = 64;

struct PreconditionerRequest {
  Preconditioner kind = Preconditioner::none;
  /// The method's. For least squares, M stands for A^H W A + damp^2 I, and otherwise for A.
  Shape shape = Shape::any;
  double scale = 1;  ///< The stored matrix times this is the working one.
  double damp = 0;
  int block_size = 0;                        ///< 0 to detect it.
  TermArrays<void> arrays{};                 ///< The weights, and the cones or the scales.
  std::array<std::uint64_t, 2> revisions{};  ///< Of those two.
  bool equilibrates = false;                 ///< This `diagonal` comes from the scales.

  bool operator==(const PreconditionerRequest&) const = default;
};

/// A diagonal is fused into the method's own passes. Anything else is an operator.
struct PreparedPreconditioner {
  Buffer<std::byte> inverse_diagonal{};
  Buffer<std::byte> scaling{};
  double largest_factor = 0;    ///< Of the scaling, if there is damping.
  Buffer<std::byte> weights{};  ///< In place of the user's.
  std::shared_ptr<Operator> inverse{};
};

/// For `diagonal` and `block`. It works where the matrix is.
template <class MatrixType>
PreparedPreconditioner set_up_preconditioner(MatrixType& matrix, const PreconditionerRequest& request);

}  // namespace warpsolve::detail
