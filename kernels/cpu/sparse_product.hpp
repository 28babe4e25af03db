// The product of two CSR matrices on the host.
#pragma once

#include "kernels/core/csr_block.hpp"
#include "kernels/core/product_offsets.hpp"
#include "kernels/cpu/context.hpp"

namespace warpsolve::detail::cpu {

/// a b, in which the zeros of `a` make no entries. Null if it has more than `most_entries`. For the two
/// double precision scalars, and with the same bits for any number of threads. b lies in Buffers, since a
/// little is read past its end.
template <class T>
SharedCsr<T> product_of(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                        std::int64_t most_entries = default_block_entries);

/// The same for r a p. It has no use for `kept`.
template <class T>
SharedCsr<T> triple_product(Context& context, const CsrPointers<T>& r, const CsrPointers<T>& a,
                            const CsrPointers<T>& p, std::int64_t most_entries, ProductOffsets& kept);

}  // namespace warpsolve::detail::cpu
