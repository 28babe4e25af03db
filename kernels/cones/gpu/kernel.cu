#include "kernels/cones/all_formulas.hpp"
#include "kernels/cones/gpu/slices.cuh"
#include "kernels/cones/gpu/tiles.cuh"
#include "kernels/cuda/launch.cuh"

#ifndef ONE_BLOCKS
#define ONE_BLOCKS 3
#endif

namespace warpsolve::detail::cones {
namespace {

/// Sets the budget of registers, half of which may go to holding a slice.
template <class F, class T>
constexpr int least_resident_blocks = F::inputs < 2 ? ONE_BLOCKS : 2;

template <class F, class T>
__global__ void __launch_bounds__(block_size, (least_resident_blocks<F, T>))
    formula_kernel(const __grid_constant__ Pass<T> pass, const __grid_constant__ DevicePlan plan) {
  typename F::Tally tally;
  run_slices<F>(pass, plan, tally);
  run_tiles<F>(pass, plan, tally);
  if constexpr (F::Tally::count > 0) {
    if (pass.result == nullptr) return;
    tally = merge_warps(tally);
    // The last block waits for the others, which by now wait for nothing.
    const int last = cuda::grid_blocks() - 1;
    if (cuda::block_index() < last) {
      if (cuda::thread_index() == 0) post(plan.tallies[cuda::block_index()], tally);
      return;
    }
    tally = collect(tally, plan.tallies, last);
    if (cuda::thread_index() == 0) F::publish(tally, pass.parameters, pass.result);
  }
}

template <class T>
struct KernelOf {
  template <class F>
  constexpr auto operator()() const {
    return &formula_kernel<F, T>;
  }
};

}  // namespace

template <class T>
std::vector<int> blocks_per_multiprocessor() {
  std::vector<int> blocks;
  for (const auto kernel : AllFormulas::table(KernelOf<T>{})) {
    cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks.emplace_back(), kernel, block_size, 0), "loading a kernel");
  }
  return blocks;
}

template <class T>
void launch_formula(int formula, const Pass<T>& pass, const DevicePlan& plan, int blocks, bool cooperative, cudaStream_t stream) {
  cuda::launch(AllFormulas::table(KernelOf<T>{})[formula], {.blocks = blocks, .threads = block_size, .cooperative = cooperative}, stream, pass, plan);
}

template std::vector<int> blocks_per_multiprocessor<float>();
template std::vector<int> blocks_per_multiprocessor<double>();
template void launch_formula(int, const Pass<float>&, const DevicePlan&, int, bool, cudaStream_t);
template void launch_formula(int, const Pass<double>&, const DevicePlan&, int, bool, cudaStream_t);

}  // namespace warpsolve::detail::cones
