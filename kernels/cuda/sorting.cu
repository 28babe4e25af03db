// CUB is slow to compile, so this is the only file that includes it.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "kernels/cuda/device_csr.hpp"
#include "kernels/cuda/sorting.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// CUB's calls are made twice: to size their workspace, and to run.
template <class Call>
void with_workspace(const Workspace& workspace, const char* activity, Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), activity);
  check(call(workspace(bytes), bytes), activity);
}

Workspace workspace_in(Buffer<char>& buffer, Allocator& memory) {
  return [&](std::size_t bytes) {
    buffer = memory.uninitialised<char>(static_cast<std::int64_t>(bytes));
    return buffer.data();
  };
}

}  // namespace

template <class Key, class Value, class Count>
bool queue_sort(SortedArray<Key> keys, SortedArray<Value> values, Count count, int key_bits,
                const Workspace& workspace, cudaStream_t stream) {
  cub::DoubleBuffer<Key> key_pair(keys.given, keys.spare);
  cub::DoubleBuffer<Value> value_pair(values.given, values.spare);
  with_workspace(workspace, "sorting entries", [&](void* space, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(space, bytes, key_pair, value_pair, count, 0, key_bits, stream);
  });
  return key_pair.Current() != keys.given;
}

bool queue_sort(SortedArray<std::uint64_t> keys, std::int64_t count, int key_bits, const Workspace& workspace,
                cudaStream_t stream) {
  cub::DoubleBuffer<std::uint64_t> key_pair(keys.given, keys.spare);
  with_workspace(workspace, "sorting keys", [&](void* space, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(space, bytes, key_pair, count, 0, key_bits, stream);
  });
  return key_pair.Current() != keys.given;
}

template <class Integer>
void queue_exclusive_sum(Integer* counts, Integer count, const Workspace& workspace, cudaStream_t stream) {
  with_workspace(workspace, "summing counts", [&](void* space, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(space, bytes, counts, count, stream);
  });
}

template bool queue_sort(SortedArray<std::uint64_t>, SortedArray<std::uint32_t>, std::int64_t, int,
                         const Workspace&, cudaStream_t);
template void queue_exclusive_sum(int*, int, const Workspace&, cudaStream_t);
template void queue_exclusive_sum(std::int64_t*, std::int64_t, const Workspace&, cudaStream_t);

int exclusive_sum(Buffer<int>& counts, Allocator& memory) {
  Buffer<char> space;
  queue_exclusive_sum(counts.data(), static_cast<int>(counts.size()), workspace_in(space, memory),
                      memory.stream());
  return memory.download(counts.data() + counts.size() - 1, 1)[0];
}

void sort_pairs(Buffer<int>& keys, Buffer<int>& values, int key_bits, Allocator& memory) {
  auto spare_keys = memory.uninitialised<int>(keys.size());
  auto spare_values = memory.uninitialised<int>(keys.size());
  Buffer<char> space;
  const bool in_spares = queue_sort<int, int>(
      {keys.data(), spare_keys.data()}, {values.data(), spare_values.data()}, static_cast<int>(keys.size()),
      key_bits, workspace_in(space, memory), memory.stream());
  memory.wait();
  if (!in_spares) return;
  keys = std::move(spare_keys);
  values = std::move(spare_values);
}

}  // namespace warpsolve::detail::cuda
