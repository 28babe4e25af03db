#include "kernels/assembly/gpu/pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace warpsolve::detail::assembly {
namespace {

using cuda::check;
using PoolHandle = std::shared_ptr<CUmemPoolHandle_st>;

/// For destructors, which can report nothing.
template <class Release>
void once_idle(int device, Release release) {
  int previous = device;
  cudaGetDevice(&previous);
  cudaSetDevice(device);
  cudaDeviceSynchronize();
  release();
  cudaSetDevice(previous);
}

cudaError_t keep_at_most(cudaMemPool_t pool, std::uint64_t bytes) {
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes);
}

class KeptBytes : public DeviceBytes {
 public:
  KeptBytes(PooledBytes& bytes, int device, PoolHandle pool)
      : data_(bytes.release()), device_(device), pool_(std::move(pool)) {}
  KeptBytes(const KeptBytes&) = delete;
  KeptBytes& operator=(const KeptBytes&) = delete;
  ~KeptBytes() override {
    once_idle(device_, [&] { cudaFree(data_); });
  }

  [[nodiscard]] void* data() const override { return data_; }
  void download(void* to, std::size_t bytes) const override {
    const cuda::DeviceScope scope(device_);
    check(cudaDeviceSynchronize(), "running kernels");
    check(cudaMemcpy(to, data_, bytes, cudaMemcpyDeviceToHost), "copying memory");
  }

 private:
  void* data_;
  int device_;
  PoolHandle pool_;
};

}  // namespace

Pool::Pool(int device, cudaStream_t stream) : device_(device), stream_(stream) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "creating a memory pool");
  handle_.reset(pool, cudaMemPoolDestroy);
  check(keep_at_most(pool, UINT64_MAX), "creating a memory pool");
}

Pool::~Pool() {
  once_idle(device_, [&] {
    keep_at_most(handle_.get(), 0);
    cudaMemPoolTrimTo(handle_.get(), 0);
  });
}

PooledBytes Pool::allocate(std::size_t bytes) const {
  void* data = nullptr;
  const cudaError_t status =
      cudaMallocFromPoolAsync(&data, std::max<std::size_t>(bytes, 1), handle_.get(), stream_);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    std::size_t free = 0;
    std::size_t total = 0;
    cudaMemPoolTrimTo(handle_.get(), 0);
    cudaMemGetInfo(&free, &total);
    throw Error(ErrorKind::memory,
                fmt::format("out of device memory: {:.1f} MB more are needed, and {:.1f} MB are available",
                            1e-6 * static_cast<double>(bytes), 1e-6 * static_cast<double>(free)));
  }
  check(status, "allocating device memory");
  return {data, FreeOnStream{stream_}};
}

std::unique_ptr<DeviceBytes> Pool::hand_over(PooledBytes bytes) const {
  return std::make_unique<KeptBytes>(bytes, device_, handle_);
}

}  // namespace warpsolve::detail::assembly
