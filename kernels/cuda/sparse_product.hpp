// The product of two CSR matrices on a GPU.
#pragma once

#include "kernels/core/csr_block.hpp"
#include "kernels/core/product_offsets.hpp"
#include "kernels/cuda/context.hpp"

namespace warpsolve::detail::cuda {

/// a b, in which the zeros of `a` make no entries. Null if it has more than `most_entries`, or if its long
/// rows have more terms than that and both factors together. For the two double precision scalars, and with
/// the same bits on every run. It waits.
template <class T>
SharedCsr<T> product_of(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                        std::int64_t most_entries = default_block_entries);

/// The same for r a p, which is also null if a p has far more entries.
template <class T>
SharedCsr<T> triple_product(Context& context, const CsrPointers<T>& r, const CsrPointers<T>& a,
                            const CsrPointers<T>& p, std::int64_t most_entries, ProductOffsets& kept);

/// The same for the listed rows of `a` alone, by sorting all their terms, which suits rows of any length.
/// Null if there are more than `most_terms`.
template <class T>
SharedCsr<T> product_by_sorting(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                                const int* rows, int count, std::int64_t most_terms);

}  // namespace warpsolve::detail::cuda
