// The operations that are written once for both Machines. Sizes, pointers and parameters are already checked;
// what the arrays hold is not.
#pragma once

#include <vector>

#include "kernels/assembly/machine.hpp"
#include "kernels/assembly/stencil_shapes.hpp"

namespace warpsolve::detail::assembly {

template <class Machine, class T>
ValueCounts<Machine::memory, T> count_values(Machine& machine, Operand<const T> values);

template <class Machine, class T>
MatrixOn<Machine, T> from_dense(Machine& machine, const DenseArray<T>& dense, double threshold);

template <class Machine, class T>
MatrixOn<Machine, T> drop_below(Machine& machine, const CsrView<T>& matrix, double threshold);

template <class Machine, class T, class Rows>
MatrixOn<Machine, T> from_stencil(Machine& machine, const Stencil<Rows>& stencil);

template <class Machine, class T>
MatrixOn<Machine, T> stack_rows(Machine& machine, const std::vector<ScaledRows<T>>& blocks);

template <class Machine, class R>
MatrixOn<Machine, R> from_neighbours(Machine& machine, Operand<const R> points, int dimensions,
                                     double threshold);

}  // namespace warpsolve::detail::assembly
