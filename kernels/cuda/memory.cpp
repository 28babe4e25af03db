#include "kernels/cuda/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <warpsolve/error.hpp>

namespace warpsolve::detail::cuda {

void Release::operator()(void* data) const {
  cudaFree(data);
  allocator->held_ -= bytes;
}

std::unique_ptr<void, Release> Allocator::allocate(std::size_t bytes) {
  bytes += overread_bytes;
  void* data = nullptr;
  const cudaError_t status = bytes <= limit_ - held_ ? cudaMalloc(&data, bytes) : cudaErrorMemoryAllocation;
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw Error(
        ErrorKind::memory,
        fmt::format("out of device memory: {} bytes are held, {} more are needed, and {} are available",
                    held_, bytes, available()));
  }
  check(status, "allocating device memory");
  held_ += bytes;
  peak_ = std::max(peak_, held_);
  return {data, Release{this, bytes}};
}

void Allocator::copy(void* to, const void* from, std::size_t bytes) const {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying memory");
}

void Allocator::clear(void* to, std::size_t bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(to, 0, bytes, stream_), "clearing memory");
}

void Allocator::wait() const { check(cudaStreamSynchronize(stream_), "running kernels"); }

std::size_t Allocator::available() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring free memory");
  return std::min(free, limit_ - held_);
}

}  // namespace warpsolve::detail::cuda
