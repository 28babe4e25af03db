#include "kernels/cuda/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <warpsolve/error.hpp>

#include "kernels/cuda/device.hpp"

namespace warpsolve::detail::cuda {
namespace {

cudaMemPool_t create_pool(int device) {
  int supported = 0;
  check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device), "querying the device");
  if (supported == 0) return nullptr;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "creating a memory pool");
  std::uint64_t never = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &never), "creating a memory pool");
  // Reuse must not make one solver's stream wait for another's.
  int no = 0;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &no),
        "creating a memory pool");
  return pool;
}

cudaMemPool_t pool_of(int device) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  if (!pools.contains(device)) pools[device] = create_pool(device);
  return pools[device];
}

std::size_t bytes_of(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
  std::uint64_t bytes = 0;
  if (pool != nullptr) cudaMemPoolGetAttribute(pool, attribute, &bytes);
  return bytes;
}

/// What the pool keeps for the next set-up. The driver takes even that back if anything else in the process
/// runs short.
std::size_t reserve_of(int device) { return find_gpu(device).memory_bytes / 16; }

void trim_pool(cudaMemPool_t pool, int device) noexcept {
  if (pool != nullptr)
    cudaMemPoolTrimTo(pool, bytes_of(pool, cudaMemPoolAttrUsedMemCurrent) + reserve_of(device));
}

/// For destructors, which can report nothing.
template <class Work>
void quietly_on(int device, Work work) noexcept {
  int previous = device;
  cudaGetDevice(&previous);
  if (previous != device) cudaSetDevice(device);
  work();
  if (previous != device) cudaSetDevice(previous);
}

/// By freeing plain memory, since cudaDeviceSynchronize would break another thread's capture of a graph.
void wait_for_device() noexcept {
  void* token = nullptr;
  if (cudaMalloc(&token, 1) == cudaSuccess) {
    cudaFree(token);
  } else {
    cudaGetLastError();
    cudaDeviceSynchronize();
  }
}

/// For memory that no queued work uses. The pool would go on counting as used what cudaFree gave back.
void free_idle(void* data, cudaMemPool_t pool) noexcept {
  if (pool == nullptr) {
    cudaFree(data);
  } else if (data != nullptr) {
    cudaFreeAsync(data, cudaStreamPerThread);
    cudaStreamSynchronize(cudaStreamPerThread);
  }
}

class KeptBytes final : public DeviceBytes {
 public:
  KeptBytes(int device, cudaMemPool_t pool) : device_(device), pool_(pool) {}
  ~KeptBytes() override {
    quietly_on(device_, [&] {
      wait_for_device();
      free_idle(memory, pool_);
      trim_pool(pool_, device_);
    });
  }

  [[nodiscard]] void* data() const override { return memory; }
  void download(void* to, std::size_t bytes) const override {
    const DeviceScope scope(device_);
    wait_for_device();
    check(cudaMemcpy(to, memory, bytes, cudaMemcpyDeviceToHost), "copying memory");
  }

  void* memory = nullptr;

 private:
  int device_;
  cudaMemPool_t pool_;
};

}  // namespace

Allocator::Allocator(int device, cudaStream_t stream, std::size_t limit)
    : device_(device), stream_(stream), pool_(pool_of(device)), limit_(limit) {}

Allocator::~Allocator() {
  quietly_on(device_, [&] {
    if (!left_stream_) cudaStreamSynchronize(stream_);
    trim_pool(pool_, device_);
  });
}

/// The pool grows more slowly than cudaMalloc allocates, which only pays for memory that it goes on to keep.
bool Allocator::bypasses_pool(std::size_t bytes) const {
  constexpr std::size_t large = std::size_t{1} << 20U;
  constexpr std::size_t huge = 64 * large;
  if (pool_ == nullptr || (contiguous_ && bytes >= large)) return true;
  if (bytes < huge) return false;
  const std::size_t needed = bytes_of(pool_, cudaMemPoolAttrUsedMemCurrent) + bytes;
  return needed > std::max(reserve_of(device_), bytes_of(pool_, cudaMemPoolAttrReservedMemCurrent));
}

void* Allocator::acquire(std::size_t bytes) {
  const DeviceScope scope(device_);
  void* data = nullptr;
  const auto attempt = [&] {
    if (bytes > limit_ - held_) return cudaErrorMemoryAllocation;
    // cudaFreeAsync takes either.
    return bypasses_pool(bytes) ? cudaMalloc(&data, bytes)
                                : cudaMallocFromPoolAsync(&data, bytes, pool_, stream_);
  };
  cudaError_t status = attempt();
  if (status == cudaErrorMemoryAllocation && pool_ != nullptr && bytes <= limit_ - held_) {
    cudaGetLastError();
    wait();
    cudaMemPoolTrimTo(pool_, 0);
    status = attempt();
  }
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw Error(
        ErrorKind::memory,
        fmt::format("out of device memory: {} bytes are held, {} more are needed, and {} are available",
                    held_, bytes, available()));
  }
  check(status, "allocating device memory");
  return data;
}

void Allocator::release(void* data, std::size_t /*bytes*/) noexcept {
  quietly_on(device_, [&] {
    if (pool_ == nullptr || left_stream_) {
      free_idle(data, pool_);
    } else {
      cudaFreeAsync(data, stream_);
    }
  });
}

void Allocator::leave_stream() noexcept {
  if (!std::exchange(left_stream_, true)) quietly_on(device_, wait_for_device);
}

std::unique_ptr<DeviceBytes> Allocator::hand_over(std::unique_ptr<void, Release> memory) {
  auto kept = std::make_unique<KeptBytes>(device_, pool_);
  if (memory) held_ -= memory.get_deleter().bytes;
  kept->memory = memory.release();
  return kept;
}

void Allocator::copy(void* to, const void* from, std::size_t bytes) const {
  const DeviceScope scope(device_);
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying memory");
}

void Allocator::clear(void* to, std::size_t bytes) const {
  const DeviceScope scope(device_);
  if (bytes > 0) check(cudaMemsetAsync(to, 0, bytes, stream_), "clearing memory");
}

void Allocator::wait() const {
  const DeviceScope scope(device_);
  check(cudaStreamSynchronize(stream_), "running kernels");
}

void Allocator::trim() {
  const DeviceScope scope(device_);
  wait();
  trim_pool(pool_, device_);
}

std::size_t Allocator::available() const {
  const DeviceScope scope(device_);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring free memory");
  const std::size_t used = bytes_of(pool_, cudaMemPoolAttrUsedMemCurrent);
  const std::size_t reserved = std::max(used, bytes_of(pool_, cudaMemPoolAttrReservedMemCurrent));
  return std::min(free + reserved - used, limit_ - held_);
}

}  // namespace warpsolve::detail::cuda
