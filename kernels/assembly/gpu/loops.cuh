// Device's loops.
#pragma once

#include "kernels/assembly/gpu/device.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::assembly {

template <class Test>
__global__ void __launch_bounds__(cuda::default_threads)
    first_where_kernel(std::int64_t count, Test test, unsigned long long* first) {
  for (std::int64_t k = cuda::grid_thread(); k < count; k += cuda::grid_threads()) {
    if (!test(k)) continue;
    atomicMin(first, static_cast<unsigned long long>(k));
    return;
  }
}

inline constexpr int selection_run = 32 * warp_size;

/// A warp takes a run. Given no `places`, it counts the run's passes into `before`.
template <class Test>
__global__ void __launch_bounds__(cuda::default_threads)
    select_kernel(std::int64_t count, Test test, std::int64_t* before, std::int64_t* places) {
  if (places != nullptr && cuda::grid_thread() == 0) places[before[ceil_div(count, selection_run)]] = count;
  const std::int64_t run = cuda::grid_thread() / warp_size;
  const std::int64_t begin = run * selection_run;
  if (begin >= count) return;
  std::int64_t passed = places != nullptr ? before[run] : 0;
#pragma unroll 4
  for (int step = 0; step < selection_run; step += warp_size) {
    const std::int64_t k = begin + step + cuda::lane_index();
    const bool passes = k < count && test(k);
    const unsigned lanes = cuda::lanes_where(passes);
    if (passes && places != nullptr) places[passed + cuda::count_before(lanes)] = k;
    passed += __popc(lanes);
  }
  if (places == nullptr && cuda::lane_index() == 0) before[run] = passed;
}

template <class Test>
std::int64_t Device::first_where(std::int64_t count, const Test& test) {
  const auto first = array<unsigned long long>(1);
  cuda::check(cudaMemsetAsync(first.data(), 0xff, sizeof(unsigned long long), stream()), "filling memory");
  cuda::launch(first_where_kernel<Test>, cuda::striding(first_where_kernel<Test>, count), stream(), count,
               test, first.data());
  return static_cast<std::int64_t>(std::min<unsigned long long>(read(first.data()), count));
}

template <class Test>
Buffer<std::int64_t> Device::select(std::int64_t count, const Test& test) {
  const std::int64_t runs = ceil_div(count, selection_run);
  const cuda::Launch shape{runs / (cuda::default_threads / warp_size) + 1};
  auto before = array<std::int64_t>(runs + 1);
  cuda::launch(select_kernel<Test>, shape, stream(), count, test, before.data(), nullptr);
  auto places = array<std::int64_t>(exclusive_sum(before) + 1);
  cuda::launch(select_kernel<Test>, shape, stream(), count, test, before.data(), places.data());
  return places;
}

}  // namespace warpsolve::detail::assembly
