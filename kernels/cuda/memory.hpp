// Device memory, counted.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "kernels/cuda/runtime.hpp"

namespace warpsolve::detail::cuda {

/// Kernels may read this far past the end of any Buffer, which spares their wide loads a bounds test.
inline constexpr std::size_t overread_bytes = 256;

class Allocator;

struct Release {
  Allocator* allocator = nullptr;
  std::size_t bytes = 0;
  void operator()(void* data) const;
};

template <class U>
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::unique_ptr<void, Release> memory, std::int64_t size)
      : memory_(std::move(memory)), size_(size) {}

  [[nodiscard]] U* data() const { return static_cast<U*>(memory_.get()); }
  [[nodiscard]] std::int64_t size() const { return memory_ ? size_ : 0; }
  [[nodiscard]] std::size_t bytes() const { return size() * sizeof(U); }

 private:
  std::unique_ptr<void, Release> memory_;
  std::int64_t size_ = 0;
};

/// Hands out Buffers on the current device, within a limit, and must outlive them. Transfers go on its
/// stream.
class Allocator {
 public:
  explicit Allocator(cudaStream_t stream, std::size_t limit = std::numeric_limits<std::size_t>::max())
      : stream_(stream), limit_(limit) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator() = default;

  template <class U>
  Buffer<U> uninitialised(std::int64_t count) {
    return {allocate(count * sizeof(U)), count};
  }
  template <class U>
  Buffer<U> zeroed(std::int64_t count) {
    auto buffer = uninitialised<U>(count);
    clear(buffer.data(), buffer.bytes() + overread_bytes);
    return buffer;
  }
  /// `from` is host or device memory.
  template <class U>
  Buffer<U> copy_of(const U* from, std::int64_t count) {
    auto buffer = uninitialised<U>(count);
    copy(buffer.data(), from, buffer.bytes());
    return buffer;
  }
  template <class U>
  Buffer<U> upload(const std::vector<U>& values) {
    return copy_of(values.data(), std::ssize(values));
  }
  /// Waits for the stream.
  template <class U>
  std::vector<U> download(const U* from, std::int64_t count) const {
    std::vector<U> values(count);
    copy(values.data(), from, count * sizeof(U));
    wait();
    return values;
  }

  void copy(void* to, const void* from, std::size_t bytes) const;
  void clear(void* to, std::size_t bytes) const;
  void wait() const;

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] std::size_t held() const { return held_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }
  /// What the device and the limit both still allow.
  [[nodiscard]] std::size_t available() const;

 private:
  friend Release;
  friend class Reservation;
  std::unique_ptr<void, Release> allocate(std::size_t bytes);

  cudaStream_t stream_;
  std::size_t limit_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

/// Keeps some of the available memory from being allocated, for a scope.
class Reservation {
 public:
  Reservation(Allocator& memory, std::size_t bytes) : memory_(memory), limit_(memory.limit_) {
    const std::size_t available = memory.available();
    memory.limit_ = memory.held_ + (available > bytes ? available - bytes : 0);
  }
  ~Reservation() { memory_.limit_ = limit_; }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

 private:
  Allocator& memory_;
  std::size_t limit_;
};

}  // namespace warpsolve::detail::cuda
