// CUB is slow to compile, so this is the only file that includes it.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// CUB's calls are made twice: to size their workspace, and to run.
template <class Call>
void with_workspace(Allocator& memory, const char* activity, Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), activity);
  const auto workspace = memory.uninitialised<char>(static_cast<std::int64_t>(bytes));
  check(call(workspace.data(), bytes), activity);
  memory.wait();
}

}  // namespace

int exclusive_sum(Buffer<int>& counts, Allocator& memory) {
  with_workspace(memory, "summing counts", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, counts.data(), static_cast<int>(counts.size()),
                                         memory.stream());
  });
  return memory.download(counts.data() + counts.size() - 1, 1)[0];
}

void sort_pairs(Buffer<int>& keys, Buffer<int>& values, int key_bits, Allocator& memory) {
  auto other_keys = memory.uninitialised<int>(keys.size());
  auto other_values = memory.uninitialised<int>(keys.size());
  cub::DoubleBuffer<int> key_pair(keys.data(), other_keys.data());
  cub::DoubleBuffer<int> value_pair(values.data(), other_values.data());
  with_workspace(memory, "sorting entries", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, key_pair, value_pair,
                                           static_cast<int>(keys.size()), 0, key_bits, memory.stream());
  });
  if (key_pair.Current() != keys.data()) keys = std::move(other_keys);
  if (value_pair.Current() != values.data()) values = std::move(other_values);
}

}  // namespace warpsolve::detail::cuda
