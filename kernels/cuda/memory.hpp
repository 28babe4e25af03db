// Device memory, from one pool for each GPU that solvers, cones and assembly all share. cudaMalloc and
// cudaFree would take longer than most of the kernels of a set-up.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <limits>
#include <memory>
#include <warpsolve/device_vector.hpp>

#include "kernels/core/allocator.hpp"
#include "kernels/cuda/runtime.hpp"

namespace warpsolve::detail::cuda {

/// Allocates, transfers and frees in its stream's order, within a limit.
class Allocator final : public detail::Allocator {
 public:
  Allocator(int device, cudaStream_t stream, std::size_t limit = std::numeric_limits<std::size_t>::max());
  ~Allocator() override;

  void copy(void* to, const void* from, std::size_t bytes) const override;
  void clear(void* to, std::size_t bytes) const override;
  void wait() const override;
  void trim() override;

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  /// What the device and the limit both still allow.
  [[nodiscard]] std::size_t available() const;

  /// Waits for the device, and from then on frees without the stream, which its owner may have destroyed.
  void leave_stream() noexcept;
  /// Memory for a caller to keep, which may outlive this allocator and its stream.
  [[nodiscard]] std::unique_ptr<DeviceBytes> hand_over(std::unique_ptr<void, Release> memory);

 private:
  friend class Reservation;
  friend class Contiguous;
  [[nodiscard]] bool bypasses_pool(std::size_t bytes) const;
  void* acquire(std::size_t bytes) override;
  void release(void* data, std::size_t bytes) noexcept override;

  int device_;
  cudaStream_t stream_;
  cudaMemPool_t pool_;  ///< Null on a device that has no pools.
  std::size_t limit_;
  bool left_stream_ = false;
  bool contiguous_ = false;
};

/// Keeps some of the available memory from being allocated, for a scope.
class Reservation {
 public:
  Reservation(Allocator& memory, std::size_t bytes) : memory_(memory), limit_(memory.limit_) {
    const std::size_t available = memory.available();
    memory.limit_ = memory.held() + (available > bytes ? available - bytes : 0);
  }
  ~Reservation() { memory_.limit_ = limit_; }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

 private:
  Allocator& memory_;
  std::size_t limit_;
};

/// For a scope, large arrays come from cudaMalloc. The pool's memory gets fewer hits in L2, which shows in a
/// matrix that only just fits there.
class Contiguous {
 public:
  explicit Contiguous(Allocator& memory, bool wanted = true) : memory_(memory), before_(memory.contiguous_) {
    memory.contiguous_ = before_ || wanted;
  }
  ~Contiguous() { memory_.contiguous_ = before_; }
  Contiguous(const Contiguous&) = delete;
  Contiguous& operator=(const Contiguous&) = delete;

 private:
  Allocator& memory_;
  bool before_;
};

}  // namespace warpsolve::detail::cuda
