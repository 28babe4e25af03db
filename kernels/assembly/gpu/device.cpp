#include "kernels/assembly/gpu/device.hpp"

#include "kernels/cuda/sorting.hpp"

namespace warpsolve::detail::assembly {
namespace {

cuda::Workspace workspace_in(PooledBytes& space, const Pool& pool) {
  return [&](std::size_t bytes) {
    space = pool.allocate(bytes);
    return space.get();
  };
}

}  // namespace

void Device::wait() const { cuda::check(cudaStreamSynchronize(stream_), "running kernels"); }

void Device::download(void* to, const void* from, std::size_t bytes) const {
  cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying memory");
  wait();
}

void Device::upload(SegmentList& list) const {
  const std::vector<Segment>& segments = list.segments();
  auto copy = array<Segment>(std::ssize(segments));
  cuda::check(cudaMemcpyAsync(copy.data(), segments.data(), segments.size() * sizeof(Segment),
                              cudaMemcpyHostToDevice, stream_),
              "copying memory");
  list.on_device = result(std::move(copy));
  list.device = gpu_.index;
}

void Device::run_kernel(const std::function<int(Stream, void*)>& launch, void* results,
                        std::size_t bytes) const {
  const PooledBytes space = bytes > 0 ? pool_.allocate(bytes) : nullptr;
  cuda::check(static_cast<cudaError_t>(launch(stream_, space.get())), "launching a kernel");
  if (bytes > 0) download(results, space.get(), bytes);
}

std::int64_t Device::exclusive_sum(Array<std::int64_t>& counts) const {
  std::int64_t* last = counts.data() + counts.size() - 1;
  cuda::check(cudaMemsetAsync(last, 0, sizeof *last, stream_), "clearing memory");
  PooledBytes space;
  cuda::queue_exclusive_sum(counts.data(), counts.size(), workspace_in(space, pool_), stream_);
  return read(last);
}

void Device::sort(Array<std::uint64_t>& keys, unsigned bits) const {
  auto spare = array<std::uint64_t>(keys.size());
  PooledBytes space;
  if (cuda::queue_sort({keys.data(), spare.data()}, keys.size(), static_cast<int>(bits),
                       workspace_in(space, pool_), stream_)) {
    keys = std::move(spare);
  }
}

void Device::sort(Array<std::uint64_t>& keys, Array<std::uint32_t>& values, unsigned bits) const {
  auto spare_keys = array<std::uint64_t>(keys.size());
  auto spare_values = array<std::uint32_t>(keys.size());
  PooledBytes space;
  if (cuda::queue_sort<std::uint64_t, std::uint32_t>(
          {keys.data(), spare_keys.data()}, {values.data(), spare_values.data()}, keys.size(),
          static_cast<int>(bits), workspace_in(space, pool_), stream_)) {
    keys = std::move(spare_keys);
    values = std::move(spare_values);
  }
}

}  // namespace warpsolve::detail::assembly
