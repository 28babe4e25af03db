// How the blocks of a persistent kernel add up their sums: each posts its own, and reads everyone's.
#pragma once

#include "kernels/cuda/exchange.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/resident/storage.hpp"

namespace warpsolve::detail::cuda {

template <std::size_t Count>
__device__ TaggedValue<Sums<Count>>* report_slot(ReportSpace* space, unsigned tag) {
  static_assert(Count <= most_sums);
  return reinterpret_cast<TaggedValue<Sums<Count>>*>(space + tag % ReportSpace::slots * grid_blocks());
}

/// By a whole warp, whose lanes each wait for up to Batch reports at a time.
template <std::size_t Count, int Batch>
__device__ Sums<Count> gather_reports(ReportSpace* space, int reporters, unsigned tag) {
  constexpr int in_registers = Count > 3 ? (Batch + 1) / 2 : Batch;
  return warp_sums(receive_sum<in_registers>(report_slot<Count>(space, tag) + lane_index(),
                                             reporters - lane_index(), warp_size, tag));
}

}  // namespace warpsolve::detail::cuda
