// What all the tools in this folder are written with.
#pragma once

#include "solver/preconditioners/multigrid/grid.hpp"

namespace warpsolve::detail::inverse {

using multigrid::modulus;
using multigrid::Rows;

/// `scale` a, in double precision.
template <class ContextType, class T>
SharedCsr<WideOf<T>> widened(ContextType& context, const CsrPointers<T>& a, double scale) {
  Allocator& memory = context.allocator();
  auto values = memory.uninitialised<WideOf<T>>(a.nnz);
  context.for_each(a.nnz, [=, to = values.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    to[k] = scale * convert<WideOf<T>>(a.values[k]);
  });
  return owning_csr(a.rows, a.cols, memory.copy_of(a.offsets, a.rows + 1), memory.copy_of(a.columns, a.nnz),
                    std::move(values));
}

template <class ContextType, class Holds>
std::int64_t count_where(ContextType& context, std::int64_t count, Holds holds) {
  const auto flags = context.allocator().template uninitialised<std::int64_t>(count + 1);
  context.for_each(count, [=, to = flags.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    to[k] = holds(static_cast<int>(k)) ? 1 : 0;
  });
  return context.exclusive_sum(flags.data(), flags.size());
}

}  // namespace warpsolve::detail::inverse
