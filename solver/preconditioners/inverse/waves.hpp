// Multigrid cannot follow a wave that a coarse level does not resolve, unless it is heavily damped. So it is
// made for the matrix with such damping: Erlangga, Oosterlee and Vuik, "A novel multigrid based
// preconditioner for heterogeneous Helmholtz problems". The stiffness annihilates a constant, so a row's sum
// is its mass term.
#pragma once

#include "solver/preconditioners/diagonal.hpp"
#include "solver/preconditioners/inverse/common.hpp"
#include "solver/preconditioners/multigrid/vector_sum.hpp"

namespace warpsolve::detail::inverse {

/// Null unless most rows have a mass term of the sign that makes waves.
template <class ContextType, class T>
SharedCsr<T> with_waves_damped(ContextType& context, const SharedCsr<T>& given) {
  using Wide = WideOf<T>;
  // In units of the mass term. With half of this, the cycle no longer solves the damped problem.
  constexpr double shift = 1.2;
  Allocator& memory = context.allocator();
  const CsrPointers<T> a = given->pointers();
  const auto shares = memory.uninitialised<Wide>(a.rows);  // The mass term over the diagonal, or else 0.
  Wide* const share = shares.data();
  Rows<ContextType, T>(context, given)
      .loop.template reduce<Wide>(
          [=] WARPSOLVE_IN_CONTEXT(int, int k) { return convert<Wide>(a.values[k]); },
          [=] WARPSOLVE_IN_CONTEXT(int i, Wide sum) {
            const Wide own = convert<Wide>(a.at(i, i));
            const Wide found = is_zero(own) ? Wide{} : -1.0 * times(sum, inverse_of_entry(own, false, 0));
            share[i] = real_part(found) > 100 * epsilon<T> && modulus(found) < 2 ? found : Wide{};
          });
  const auto total = memory.uninitialised<Wide>(1);
  multigrid::VectorSum<ContextType>(context, a.rows)
      .template queue<Wide>(
          context.stream(),
          [=] WARPSOLVE_IN_CONTEXT(int i) {
            return make_scalar<Wide>(is_zero(share[i]) ? 0 : 1, imaginary_part(share[i]));
          },
          [to = total.data()] WARPSOLVE_IN_CONTEXT(Wide sum) { *to = sum; });
  const Wide votes = memory.read(total.data());
  if (real_part(votes) < 0.75 * a.rows) return nullptr;
  // The same way as the damping that it has.
  const auto turn = make_scalar<Wide>(0, imaginary_part(votes) < 0 ? shift : -shift);
  return csr_of<T>(context, a.rows, a.cols, [=] WARPSOLVE_IN_CONTEXT(int i, RowWriter<T>& row) {
    for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const Wide factor = make_scalar<Wide>(1, 0) + (a.columns[k] == i ? times(turn, share[i]) : Wide{});
      row.add(a.columns[k], convert<T>(times(factor, convert<Wide>(a.values[k]))));
    }
  });
}

}  // namespace warpsolve::detail::inverse
