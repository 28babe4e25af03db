// The sorts and scans behind both a solver's set-up and assembly. All are queued on the allocator's stream.
#pragma once

#include <cstdint>

#include "kernels/cuda/memory.hpp"

namespace warpsolve::detail::cuda {

/// Stable sorts by the keys' low `key_bits` bits. The buffers may be replaced.
template <class Key, class Value>
void sort_pairs(Buffer<Key>& keys, Buffer<Value>& values, int key_bits, Allocator& memory);
void sort_keys(Buffer<std::uint64_t>& keys, int key_bits, Allocator& memory);

/// Replaces each element by the sum of those before it.
template <class Integer>
void queue_exclusive_sum(Integer* counts, Integer count, Allocator& memory);
/// The same, and returns the last.
int exclusive_sum(Buffer<int>& counts, Allocator& memory);

}  // namespace warpsolve::detail::cuda
