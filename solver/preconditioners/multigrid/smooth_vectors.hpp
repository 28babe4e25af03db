// The positive vectors that A and its adjoint nearly annihilate. In natural units they are constant. Other
// units mostly show in the diagonal, and what does not is found by relaxation.
#pragma once

#include <utility>

#include "solver/preconditioners/multigrid/sample.hpp"

namespace warpsolve::detail::multigrid {

struct SmoothVectors {
  Buffer<double> right;
  Buffer<double> left;  ///< Empty for a Hermitian matrix.
};

/// |diagonal|^-(power / 2)
template <class ContextType, class Wide>
Buffer<double> power_of_diagonal(ContextType& context, const Wide* diagonal, int rows, int power) {
  auto vector = context.allocator().template uninitialised<double>(rows);
  context.for_each(rows, [=, to = vector.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    const double own = is_zero(diagonal[i]) || power == 0 ? 1 : modulus(diagonal[i]);
    to[i] = 1 / (power == 1 ? std::sqrt(own) : own);
  });
  return vector;
}

/// Damped Jacobi on the comparison matrix, which keeps it positive. Only neighbours need agree, since each
/// aggregate scales its own piece.
template <class ContextType, class T, class Wide>
void relax(ContextType& context, const Rows<ContextType, T>& rows, const Wide* diagonal, double scale,
           Buffer<double>& vector) {
  constexpr int passes = 64;
  constexpr double damping = 0.7;
  Allocator& memory = context.allocator();
  const CsrPointers<T> a = rows.csr->pointers();
  const auto couplings = memory.uninitialised<double>(a.nnz);
  rows.loop.for_each_entry([=, to = couplings.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
    const bool counts = a.columns[k] != i && !is_zero(diagonal[i]);
    to[k] = counts ? modulus(scale * convert<Wide>(a.values[k])) / modulus(diagonal[i]) : 0;
  });
  auto next = memory.uninitialised<double>(a.rows);
  for (int pass = 0; pass < passes; ++pass, std::swap(vector, next)) {
    const double* const from = vector.data();
    rows.loop.template reduce<double>(
        [=, of = couplings.data()] WARPSOLVE_IN_CONTEXT(int, int k) { return of[k] * from[a.columns[k]]; },
        [=, to = next.data()] WARPSOLVE_IN_CONTEXT(int i, double pull) {
          // A row that fixes its unknown has nothing to agree with.
          const bool moves = pull > 1e-200 && pull < 1e200;
          to[i] = moves ? (1 - damping) * from[i] + damping * pull : from[i];
        });
  }
}

/// `diagonal` is that of `scale` A.
template <class ContextType, class T, class Wide>
SmoothVectors smooth_vectors_of(ContextType& context, const Rows<ContextType, T>& given, const Wide* diagonal,
                                double scale, const Character& character, bool hermitian) {
  const CsrPointers<T> a = given.csr->pointers();
  SmoothVectors found{power_of_diagonal(context, diagonal, a.rows, character.right.power), {}};
  if (character.right.is_rough) relax(context, given, diagonal, scale, found.right);
  if (hermitian) return found;
  found.left = power_of_diagonal(context, diagonal, a.rows, character.left.power);
  if (character.left.is_rough) {
    relax(context, Rows<ContextType, T>(context, adjoint_of(a, context.allocator())), diagonal, scale,
          found.left);
  }
  return found;
}

}  // namespace warpsolve::detail::multigrid
