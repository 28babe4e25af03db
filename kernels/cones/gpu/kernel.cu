#include "kernels/cones/all_formulas.hpp"
#include "kernels/cones/gpu/slices.cuh"
#include "kernels/cones/gpu/tiles.cuh"
#include "kernels/cuda/runtime.hpp"

namespace warpsolve::detail::cones {
namespace {

/// Sets the budget of registers, half of which may go to holding a slice. With four blocks, they spill.
template <class F>
constexpr int least_resident_blocks = F::inputs < 2 ? 3 : 2;

template <class F, class T>
__global__ void __launch_bounds__(block_size, least_resident_blocks<F>)
    formula_kernel(const __grid_constant__ Pass<T> pass, const __grid_constant__ DevicePlan plan) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();  // After an early start, nothing may be touched before this.
  cudaTriggerProgrammaticLaunchCompletion();
#endif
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
std::vector<Grid> resident_grids(int multiprocessors) {
  std::vector<Grid> grids;
  for (const auto kernel : AllFormulas::table(KernelOf<T>{})) {
    int each = 0;
    cudaFuncAttributes attributes{};
    cuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, block_size, 0),
                "loading a kernel");
    cuda::check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
    // Code for an older card lacks the wait, even on a newer one.
    const bool early = attributes.ptxVersion >= 90;
    grids.push_back({each * multiprocessors, early ? Start::early : Start::plain});
  }
  return grids;
}

template <class T>
void launch_formula(int formula, const Pass<T>& pass, const DevicePlan& plan, Grid grid,
                    cudaStream_t stream) {
  cudaLaunchAttribute start{};
  if (grid.start == Start::cooperative) {
    start.id = cudaLaunchAttributeCooperative;
    start.val.cooperative = 1;
  } else {
    start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    start.val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config{
      dim3(grid.blocks), dim3(block_size), 0, stream, &start, grid.start == Start::plain ? 0U : 1U};
  cuda::check(cudaLaunchKernelEx(&config, AllFormulas::table(KernelOf<T>{})[formula], pass, plan),
              "launching a kernel");
}

template std::vector<Grid> resident_grids<float>(int);
template std::vector<Grid> resident_grids<double>(int);
template void launch_formula(int, const Pass<float>&, const DevicePlan&, Grid, cudaStream_t);
template void launch_formula(int, const Pass<double>&, const DevicePlan&, Grid, cudaStream_t);

}  // namespace warpsolve::detail::cones
