// Memory where a context works, counted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace warpsolve::detail {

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
  /// Keeps the memory.
  void shorten(std::int64_t size) { size_ = size; }
  [[nodiscard]] std::unique_ptr<void, Release> take() && { return std::move(memory_); }

 private:
  std::unique_ptr<void, Release> memory_;
  std::int64_t size_ = 0;
};

/// Hands out Buffers, and must outlive them. All of it happens in order with the context's work, so a Buffer
/// may go while kernels that use it are still queued.
class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  template <class U>
  Buffer<U> uninitialised(std::int64_t count) {
    const std::size_t bytes = count * sizeof(U) + overread_bytes;
    Buffer<U> buffer({acquire(bytes), Release{this, bytes}}, count);
    held_ += bytes;
    peak_ = std::max(peak_, held_);
    return buffer;
  }
  template <class U>
  Buffer<U> zeroed(std::int64_t count) {
    auto buffer = uninitialised<U>(count);
    clear(buffer.data(), buffer.bytes() + overread_bytes);
    return buffer;
  }
  /// Makes the buffer at least this long. What it held may be lost.
  template <class U>
  void grow(Buffer<U>& buffer, std::int64_t count) {
    if (buffer.data() != nullptr && buffer.size() >= count) return;
    buffer = {};
    buffer = zeroed<U>(count);
  }
  /// `from` is the host's memory or the context's.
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
  /// These two wait.
  template <class U>
  std::vector<U> download(const U* from, std::int64_t count) const {
    std::vector<U> values(count);
    copy(values.data(), from, count * sizeof(U));
    wait();
    return values;
  }
  template <class U>
  U read(const U* from) const {
    U value{};
    copy(&value, from, sizeof value);
    wait();
    return value;
  }

  virtual void copy(void* to, const void* from, std::size_t bytes) const = 0;
  virtual void clear(void* to, std::size_t bytes) const = 0;
  /// For all the work that is queued.
  virtual void wait() const = 0;
  /// After a set-up: waits, and gives back what was freed beyond a small reserve.
  virtual void trim() {}

  [[nodiscard]] std::size_t held() const { return held_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }

 protected:
  std::size_t held_ = 0;

 private:
  friend Release;
  virtual void* acquire(std::size_t bytes) = 0;
  virtual void release(void* data, std::size_t bytes) noexcept = 0;

  std::size_t peak_ = 0;
};

inline void Release::operator()(void* data) const {
  allocator->release(data, bytes);
  allocator->held_ -= bytes;
}

}  // namespace warpsolve::detail
