#include "kernels/cuda/context.hpp"

#include <limits>

#include "kernels/core/sweep.hpp"
#include "kernels/cuda/sorting.hpp"

namespace warpsolve::detail::cuda {
namespace {

OwnedStream stream_on(const Gpu& gpu) {
  const DeviceScope scope(gpu.index);
  return make_stream();
}

}  // namespace

Context::Context(const Gpu& gpu, std::optional<cudaStream_t> stream, std::optional<std::size_t> memory_limit,
                 Ranks& ranks)
    : detail::Context(Memory::device, ranks),
      gpu_(gpu),
      own_stream_(stream ? nullptr : stream_on(gpu)),
      allocator_(gpu.index, stream.value_or(own_stream_.get()),
                 memory_limit.value_or(std::numeric_limits<std::size_t>::max())) {}

void Context::check_location(const void* data, Memory claimed, const char* operand) const {
  cuda::check_location(data, claimed, operand, gpu_);
}

void Context::call(const std::function<void()>& work) const {
  const DeviceScope scope(gpu_.index);
  work();
}

void Context::close() noexcept {
  if (!own_stream_) allocator_.leave_stream();
}

Reduction Context::reduction() {
  if (finished_blocks_.data() == nullptr) {
    sums_ = allocator_.uninitialised<double>(most_sums * (most_blocks + 1));
    draft_ = allocator_.uninitialised<char>(most_draft_bytes);
    finished_blocks_ = allocator_.zeroed<unsigned>(1);
  }
  return {sums_.data(), finished_blocks_.data(), draft_.data()};
}

double* Context::rank_sums() { return reduction().of_blocks + most_sums * most_blocks; }

std::int64_t Context::exclusive_sum(std::int64_t* counts, std::int64_t size) {
  const DeviceScope scope(gpu_.index);
  allocator_.clear(counts + size - 1, sizeof *counts);
  queue_exclusive_sum(counts, size, allocator_);
  return allocator_.read(counts + size - 1);
}

}  // namespace warpsolve::detail::cuda
