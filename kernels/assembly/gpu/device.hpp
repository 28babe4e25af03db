// A GPU and a stream as a Machine: see machine.hpp. Its loops need nvcc, and are in loops.cuh.
#pragma once

#include <functional>
#include <utility>

#include "kernels/assembly/machine.hpp"
#include "kernels/assembly/refusals.hpp"
#include "kernels/assembly/segments.hpp"
#include "kernels/assembly/threshold.hpp"
#include "kernels/cuda/context.hpp"

namespace warpsolve::detail::assembly {

/// Its GPU must be current for every call.
class Device : public cuda::Context {
 public:
  static constexpr Memory memory = Memory::device;
  template <class U>
  using Array = Buffer<U>;

  Device(const cuda::Gpu& gpu, cudaStream_t stream) : Context(gpu, stream) {}

  [[nodiscard]] std::size_t capacity() const { return gpu().memory_bytes; }
  void wait() { allocator().wait(); }
  /// Both wait for the stream.
  void download(void* to, const void* from, std::size_t bytes);
  void upload(SegmentList& list);
  /// A caller's kernel, which may leave `bytes` of results for the host.
  void run_kernel(const std::function<int(Stream, void*)>& launch, void* results, std::size_t bytes);

  template <class U>
  [[nodiscard]] Array<U> array(std::int64_t count) {
    require_room(*this, count, "elements", static_cast<double>(count) * sizeof(U));
    return allocator().uninitialised<U>(count);
  }
  template <class U>
  [[nodiscard]] Array<U> zeros(std::int64_t count) {
    auto values = array<U>(count);
    allocator().clear(values.data(), values.bytes());
    return values;
  }
  template <class U>
  U read(const U* from) {
    return allocator().read(from);
  }
  template <class U>
  [[nodiscard]] DeviceVector<U> result(Array<U> values) {
    wait();
    const auto size = static_cast<std::size_t>(values.size());
    return {allocator().hand_over(std::move(values).take()), size};
  }
  template <class T>
  [[nodiscard]] DeviceCsrMatrix<T> matrix(std::int64_t rows, std::int64_t cols, Array<std::int64_t> offsets,
                                          Array<std::int32_t> columns, Array<T> values) {
    return {rows, cols, result(std::move(offsets)), result(std::move(columns)), result(std::move(values))};
  }

  template <class Test>
  std::int64_t first_where(std::int64_t count, const Test& test);
  template <class Test>
  Array<std::int64_t> select(std::int64_t count, const Test& test);

  std::int64_t exclusive_sum(Array<std::int64_t>& counts);
  void sort(Array<std::uint64_t>& keys, unsigned bits);
  void sort(Array<std::uint64_t>& keys, Array<std::uint32_t>& values, unsigned bits);

  template <class T>
  DeviceCsrMatrix<T> from_triplets(const TripletArrays<T>& triplets);
  template <class T>
  DeviceCsrMatrix<T> keep_large(const DenseArray<T>& dense, const Threshold<T>& threshold);
  void copy_segments(const SegmentList& list, void* packed, bool packing);
  void fill(void* to, std::size_t bytes, ByteRange value);
};

}  // namespace warpsolve::detail::assembly
