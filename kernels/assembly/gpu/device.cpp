#include "kernels/assembly/gpu/device.hpp"

#include "kernels/cuda/sorting.hpp"

namespace warpsolve::detail::assembly {

void Device::download(void* to, const void* from, std::size_t bytes) {
  allocator().copy(to, from, bytes);
  wait();
}

void Device::upload(SegmentList& list) {
  const std::vector<Segment>& segments = list.segments();
  auto copy = array<Segment>(std::ssize(segments));
  allocator().copy(copy.data(), segments.data(), copy.bytes());
  list.on_device = result(std::move(copy));
  list.device = gpu().index;
}

void Device::run_kernel(const std::function<int(Stream, void*)>& launch, void* results, std::size_t bytes) {
  const auto space = bytes > 0 ? array<std::byte>(static_cast<std::int64_t>(bytes)) : Array<std::byte>();
  cuda::check(static_cast<cudaError_t>(launch(stream(), space.data())), "launching a kernel");
  if (bytes > 0) download(results, space.data(), bytes);
}

std::int64_t Device::exclusive_sum(Array<std::int64_t>& counts) {
  return Context::exclusive_sum(counts.data(), counts.size());
}

void Device::sort(Array<std::uint64_t>& keys, unsigned bits) {
  cuda::sort_keys(keys, static_cast<int>(bits), allocator());
}

void Device::sort(Array<std::uint64_t>& keys, Array<std::uint32_t>& values, unsigned bits) {
  cuda::sort_pairs(keys, values, static_cast<int>(bits), allocator());
}

}  // namespace warpsolve::detail::assembly
