// The sorts and scans behind both a solver's set-up and assembly, on arrays that the caller holds.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace warpsolve::detail::cuda {

/// Gives device memory that lasts until the queued work has run. It is called once.
using Workspace = std::function<void*(std::size_t bytes)>;

/// A sort moves an array back and forth between two places.
template <class U>
struct SortedArray {
  U* given = nullptr;
  U* spare = nullptr;
};

/// Queues a stable sort by the keys' low `key_bits` bits. Returns whether it ends in the spare arrays.
template <class Key, class Value, class Count>
bool queue_sort(SortedArray<Key> keys, SortedArray<Value> values, Count count, int key_bits,
                const Workspace& workspace, cudaStream_t stream);
bool queue_sort(SortedArray<std::uint64_t> keys, std::int64_t count, int key_bits, const Workspace& workspace,
                cudaStream_t stream);

/// Queues the replacement of each element by the sum of those before it.
template <class Integer>
void queue_exclusive_sum(Integer* counts, Integer count, const Workspace& workspace, cudaStream_t stream);

}  // namespace warpsolve::detail::cuda
