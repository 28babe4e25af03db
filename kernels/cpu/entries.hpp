// Reading a layout's entries back into CSR, for the features that need them after set-up.
#pragma once

#include <vector>

#include "kernels/core/csr_block.hpp"
#include "kernels/cpu/context.hpp"
#include "kernels/cpu/layout.hpp"

namespace warpsolve::detail::cpu {

template <class T>
std::vector<CsrBlock<T>> collect_entries(const Layout<T>& layout, const OperatorFacts& facts,
                                         Context& context,
                                         std::int64_t block_entries = default_block_entries);

/// The conjugate transpose.
template <class T>
SharedCsr<T> adjoint_of(const CsrPointers<T>& csr, Allocator& memory);

}  // namespace warpsolve::detail::cpu
