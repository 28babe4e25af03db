// A GPU and a stream as a Machine: see machine.hpp. Its loops need nvcc, and are in loops.cuh.
#pragma once

#include <functional>
#include <utility>

#include "kernels/assembly/gpu/pool.hpp"
#include "kernels/assembly/machine.hpp"
#include "kernels/assembly/refusals.hpp"
#include "kernels/assembly/segments.hpp"
#include "kernels/assembly/threshold.hpp"
#include "kernels/cuda/device.hpp"

namespace warpsolve::detail::assembly {

/// Its GPU must be current for every call.
class Device {
 public:
  static constexpr Memory memory = Memory::device;
  template <class U>
  using Array = PooledArray<U>;

  Device(const cuda::Gpu& gpu, cudaStream_t stream) : gpu_(gpu), stream_(stream), pool_(gpu.index, stream) {}

  [[nodiscard]] const cuda::Gpu& gpu() const { return gpu_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] std::size_t capacity() const { return gpu_.memory_bytes; }
  void wait() const;
  /// Both wait for the stream.
  void download(void* to, const void* from, std::size_t bytes) const;
  void upload(SegmentList& list) const;
  /// A caller's kernel, which may leave `bytes` of results for the host.
  void run_kernel(const std::function<int(Stream, void*)>& launch, void* results, std::size_t bytes) const;

  template <class U>
  [[nodiscard]] Array<U> array(std::int64_t count) const {
    require_room(*this, count, "elements", static_cast<double>(count) * sizeof(U));
    return {pool_.allocate(count * sizeof(U)), count};
  }
  template <class U>
  [[nodiscard]] Array<U> zeros(std::int64_t count) const {
    auto values = array<U>(count);
    cuda::check(cudaMemsetAsync(values.data(), 0, count * sizeof(U), stream_), "clearing memory");
    return values;
  }
  template <class U>
  U read(const U* from) const {
    U value{};
    download(&value, from, sizeof(U));
    return value;
  }
  template <class U>
  [[nodiscard]] DeviceVector<U> result(Array<U> values) const {
    wait();
    return {pool_.hand_over(std::move(values.bytes)), static_cast<std::size_t>(values.length)};
  }
  template <class T>
  [[nodiscard]] DeviceCsrMatrix<T> matrix(std::int64_t rows, std::int64_t cols, Array<std::int64_t> offsets,
                                          Array<std::int32_t> columns, Array<T> values) const {
    return {rows, cols, result(std::move(offsets)), result(std::move(columns)), result(std::move(values))};
  }

  template <class Visit>
  void for_each(std::int64_t count, const Visit& visit) const;
  template <class Test>
  std::int64_t first_where(std::int64_t count, const Test& test) const;
  template <class Test>
  Array<std::int64_t> select(std::int64_t count, const Test& test) const;

  std::int64_t exclusive_sum(Array<std::int64_t>& counts) const;
  void sort(Array<std::uint64_t>& keys, unsigned bits) const;
  void sort(Array<std::uint64_t>& keys, Array<std::uint32_t>& values, unsigned bits) const;

  template <class T>
  DeviceCsrMatrix<T> from_triplets(const TripletArrays<T>& triplets);
  template <class T>
  DeviceCsrMatrix<T> keep_large(const DenseArray<T>& dense, const Threshold<T>& threshold);
  void copy_segments(const SegmentList& list, void* packed, bool packing) const;
  void fill(void* to, std::size_t bytes, ByteRange value) const;

 private:
  const cuda::Gpu& gpu_;
  cudaStream_t stream_;
  Pool pool_;
};

}  // namespace warpsolve::detail::assembly
