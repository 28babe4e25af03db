#include "solver/driver/products.hpp"

#include <cstdint>

#include "kernels/core/errors.hpp"
#include "solver/driver/problem.hpp"
#include "solver/driver/solve.hpp"

namespace warpsolve::detail {
namespace {

std::uintptr_t address(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

/// With device operands and the caller's stream, the work is only queued.
void wait_unless_queued(Context& context, Memory in, Memory out) {
  if (in != Memory::device || out != Memory::device || !context.on_callers_stream())
    context.allocator().wait();
}

}  // namespace

void multiply(PreparedMatrix& matrix, Operand<const void> in, Operand<void> out, Direction direction) {
  const bool adjoint = direction == Direction::adjoint;
  if (adjoint && !matrix.facts().has_adjoint) refuse("this operator has no adjoint");
  Context& context = matrix.engine().context();
  const std::size_t in_bytes = in.size * matrix.precision().bytes();
  const std::size_t out_bytes = out.size * matrix.precision().bytes();
  const auto usable = [&](const auto& operand) {
    return operand.memory == context.location() && address(operand.data) % 16 == 0;
  };
  const bool overlap =
      address(in.data) < address(out.data) + out_bytes && address(out.data) < address(in.data) + in_bytes;
  matrix.workspace().reserve({}, 1);
  const Operands<void> staging = matrix.workspace().operands(0, {});
  void* const staged_in = adjoint ? staging.b : staging.x;
  void* const staged_out = adjoint ? staging.x : staging.b;
  const Multiply<void> product{nullptr, usable(in) && !overlap ? in.data : staged_in,
                               usable(out) ? out.data : staged_out};

  const Lockstep lockstep(context.ranks());
  if (product.in == staged_in) context.allocator().copy(staged_in, in.data, in_bytes);
  matrix.engine().matrix().multiply(direction, {&product, 1}, context.stream());
  if (product.out == staged_out) context.allocator().copy(out.data, staged_out, out_bytes);
  wait_unless_queued(context, in.memory, out.memory);
}

void precondition(PreparedMatrix& matrix, Operand<const void> in, Operand<void> out,
                  const SolveOptions& options) {
  const Problem problem(matrix, matrix.workspace(), options,
                        first_attempt(facts_for(matrix, options), options));
  Context& context = matrix.engine().context();
  Passes& passes = matrix.engine().passes();
  matrix.workspace().reserve({.method = {.vectors = {0, 1}}}, 1);
  const Operands<void> staging = matrix.workspace().operands(0, problem.operands);
  const std::size_t bytes = in.size * matrix.precision().bytes();
  double* const loss = &matrix.workspace().scalars(0)->loss;

  // Ours are set up for the scaled problem. Half of the way back comes first, to stay within the type's
  // range.
  const int ours =
      problem.method.is_square() ? -problem.exponents.matrix : -2 * problem.exponents.matrix_norm();
  const bool is_ours = problem.attempt.precondition != Preconditioner::user &&
                       (problem.scales_columns() || problem.operands.arrays.inverse_diagonal != nullptr ||
                        staging.preconditioner != nullptr);
  const int exponent = is_ours ? ours : -problem.preconditioner->exponent;
  VectorAt vector{staging.x, staging.cols()};
  context.allocator().copy(vector.data, in.data, bytes);
  if (exponent / 2 != 0) passes.rescale(vector, exponent / 2, nullptr, loss);
  if (staging.preconditioner != nullptr) {
    const Multiply<void> product{nullptr, vector.data, staging.column_vectors.data};
    staging.preconditioner->multiply(Direction::forward, {&product, 1}, context.stream());
    vector.data = product.out;
  } else {
    passes.apply_diagonal(vector, staging.arrays);
  }
  if (exponent != 0) passes.rescale(vector, exponent - exponent / 2, nullptr, loss);
  context.allocator().copy(out.data, vector.data, bytes);
  wait_unless_queued(context, in.memory, out.memory);
}

}  // namespace warpsolve::detail
