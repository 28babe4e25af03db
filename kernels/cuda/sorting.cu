// CUB is slow to compile, so this is the only file that includes it.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <type_traits>
#include <utility>

#include "kernels/cuda/sorting.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// CUB's calls are made twice: to size their scratch, and to run.
template <class Call>
void with_scratch(Allocator& memory, const char* activity, Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), activity);
  const auto scratch = memory.uninitialised<char>(static_cast<std::int64_t>(bytes));
  check(call(scratch.data(), bytes), activity);
}

/// A sort moves an array back and forth between two places.
template <class U>
struct Sorted {
  Sorted(Buffer<U>& array, Allocator& memory)
      : given(array), spare(memory.uninitialised<U>(array.size())), places(array.data(), spare.data()) {}
  void keep_result() {
    if (places.Current() != given.data()) given = std::move(spare);
  }

  Buffer<U>& given;
  Buffer<U> spare;
  cub::DoubleBuffer<U> places;
};

}  // namespace

template <class Key, class Value>
void sort_pairs(Buffer<Key>& keys, Buffer<Value>& values, int key_bits, Allocator& memory) {
  // Keys of 32 bits are those of a row block, and its sort is faster with a count to match.
  const auto count =
      static_cast<std::conditional_t<sizeof(Key) == sizeof(int), int, std::int64_t>>(keys.size());
  Sorted<Key> sorted_keys(keys, memory);
  Sorted<Value> sorted_values(values, memory);
  with_scratch(memory, "sorting entries", [&](void* space, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(space, bytes, sorted_keys.places, sorted_values.places, count, 0,
                                           key_bits, memory.stream());
  });
  sorted_keys.keep_result();
  sorted_values.keep_result();
}

void sort_keys(Buffer<std::uint64_t>& keys, int key_bits, Allocator& memory) {
  Sorted<std::uint64_t> sorted(keys, memory);
  with_scratch(memory, "sorting keys", [&](void* space, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(space, bytes, sorted.places, keys.size(), 0, key_bits,
                                          memory.stream());
  });
  sorted.keep_result();
}

template <class Integer>
void queue_exclusive_sum(Integer* counts, Integer count, Allocator& memory) {
  with_scratch(memory, "summing counts", [&](void* space, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(space, bytes, counts, count, memory.stream());
  });
}

int exclusive_sum(Buffer<int>& counts, Allocator& memory) {
  queue_exclusive_sum(counts.data(), static_cast<int>(counts.size()), memory);
  return memory.read(counts.data() + counts.size() - 1);
}

template void sort_pairs(Buffer<int>&, Buffer<int>&, int, Allocator&);
template void sort_pairs(Buffer<std::uint64_t>&, Buffer<std::uint32_t>&, int, Allocator&);
template void queue_exclusive_sum(std::int64_t*, std::int64_t, Allocator&);
template void queue_exclusive_sum(int*, int, Allocator&);

}  // namespace warpsolve::detail::cuda
