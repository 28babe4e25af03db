#include "kernels/mpi/device_sums.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <memory>

#include "kernels/cuda/device.hpp"
#include "kernels/cuda/runtime.hpp"

#if WARPSOLVE_HAS_NCCL
#include <dlfcn.h>
#include <nccl.h>
#endif

namespace warpsolve::detail::mpi {
namespace {

bool have_own_devices(Communicator& ranks, int device) {
  cudaDeviceProp card{};
  cuda::check(cudaGetDeviceProperties(&card, device), "identifying the device");
  auto all = ranks.gather(std::bit_cast<std::array<char, sizeof card.uuid>>(card.uuid));
  std::ranges::sort(all);
  return std::ranges::adjacent_find(all) == all.end();
}

void connect_through_host(Communicator& ranks, std::size_t most_bytes) {
  void* allocated = nullptr;
  cuda::check(cudaMallocHost(&allocated, most_bytes), "allocating pinned memory");
  const std::shared_ptr<void> pinned(allocated, cudaFreeHost);
  // The wait also ends the previous sum's copy back, which used the same memory.
  ranks.device_sum = [&ranks, pinned](void* reals, std::size_t count, bool single, Stream stream) {
    const std::size_t bytes = count * (single ? sizeof(float) : sizeof(double));
    const char* const activity = "summing over ranks";
    cuda::check(cudaMemcpyAsync(pinned.get(), reals, bytes, cudaMemcpyDeviceToHost, stream), activity);
    cuda::check(cudaStreamSynchronize(stream), activity);
    ranks.sum_on_host(pinned.get(), count, single);
    cuda::check(cudaMemcpyAsync(reals, pinned.get(), bytes, cudaMemcpyHostToDevice, stream), activity);
  };
}

#if WARPSOLVE_HAS_NCCL

/// Opened at first need, so that ranks on CPUs neither load it nor need it.
struct Nccl {
  template <class Function>
  Function* find(const char* name) {
    void* const found = library != nullptr ? dlsym(library, name) : nullptr;
    complete = complete && found != nullptr;
    return reinterpret_cast<Function*>(found);
  }
  void check(ncclResult_t result, const char* activity) const {
    if (result == ncclSuccess) return;
    throw Error(ErrorKind::device, fmt::format("NCCL failed while {}: {}. WARPSOLVE_NCCL=OFF does without it",
                                               activity, describe(result)));
  }

  void* library = dlopen("libnccl.so.2", RTLD_LAZY);
  bool complete = true;
  decltype(ncclGetUniqueId)* make_id = find<decltype(ncclGetUniqueId)>("ncclGetUniqueId");
  decltype(ncclCommInitRank)* join = find<decltype(ncclCommInitRank)>("ncclCommInitRank");
  decltype(ncclCommDestroy)* leave = find<decltype(ncclCommDestroy)>("ncclCommDestroy");
  decltype(ncclAllReduce)* all_reduce = find<decltype(ncclAllReduce)>("ncclAllReduce");
  decltype(ncclGetErrorString)* describe = find<decltype(ncclGetErrorString)>("ncclGetErrorString");
};

bool connect_by_nccl(Communicator& ranks, std::size_t most_bytes) {
  static const Nccl nccl;
  if (ranks.largest(nccl.complete ? 0 : 1) != 0) return false;
  void* allocated = nullptr;
  cuda::check(cudaMalloc(&allocated, most_bytes), "allocating device memory");
  const cuda::Owned<void*, cudaFree> first_message(allocated);
  ncclUniqueId id{};
  if (ranks.index == 0) nccl.check(nccl.make_id(&id), "starting");
  id = ranks.gather(id).front();
  const Lockstep lockstep(ranks);
  ncclComm_t joined = nullptr;
  nccl.check(nccl.join(&joined, ranks.count, id, ranks.index), "connecting the ranks");
  const std::shared_ptr<ncclComm> group(joined, nccl.leave);
  ranks.device_sum = [group](void* reals, std::size_t count, bool single, Stream stream) {
    nccl.check(
        nccl.all_reduce(reals, reals, count, single ? ncclFloat : ncclDouble, ncclSum, group.get(), stream),
        "summing over ranks");
  };
  // NCCL takes its buffers at the first sum.
  cuda::check(cudaMemset(allocated, 0, most_bytes), "connecting the ranks");
  ranks.device_sum(allocated, most_bytes / sizeof(float), true, nullptr);
  cuda::check(cudaStreamSynchronize(nullptr), "connecting the ranks");
  return true;
}

#else

bool connect_by_nccl(Communicator& /*ranks*/, std::size_t /*most_bytes*/) { return false; }

#endif

}  // namespace

std::string_view connect_devices(Communicator& ranks, std::optional<int> chosen, std::size_t most_bytes) {
  const int device = cuda::find_gpu(chosen).index;
  const cuda::DeviceScope scope(device);
  const bool apart = have_own_devices(ranks, device);
  const char* const setting = std::getenv("WARPSOLVE_NCCL");  // NOLINT(concurrency-mt-unsafe): only read
  const bool allowed = ranks.largest(setting != nullptr && std::string_view(setting) == "OFF" ? 1 : 0) == 0;
  if (apart && allowed && connect_by_nccl(ranks, most_bytes)) return "NCCL";
  connect_through_host(ranks, most_bytes);
  return apart ? "MPI through the host, as NCCL is absent or off"
               : "MPI through the host, as ranks share a GPU";
}

}  // namespace warpsolve::detail::mpi
