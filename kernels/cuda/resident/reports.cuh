// How the blocks of a resident kernel add up their sums: each posts its own, and reads everyone's.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/mail.cuh"

namespace warpsolve::detail::cuda {

inline constexpr std::size_t most_reported_sums = 6;
using ReportSpace = Letter<Sums<most_reported_sums>>;

struct Reports {
  ReportSpace* space;  ///< Two sets of slots, with a place for each block.
  unsigned* rounds;    ///< How many each block has run, in all launches.
};

template <std::size_t Count>
__device__ Letter<Sums<Count>>* report_slot(ReportSpace* space, unsigned tag) {
  static_assert(Count <= most_reported_sums);
  return reinterpret_cast<Letter<Sums<Count>>*>(space + tag % ReportSpace::slots * grid_blocks());
}

/// By a whole warp, whose lanes each wait for up to Batch reports at a time.
template <std::size_t Count, int Batch>
__device__ Sums<Count> gather_reports(ReportSpace* space, int reporters, unsigned tag) {
  constexpr int in_registers = Count > 3 ? (Batch + 1) / 2 : Batch;
  return warp_sums(receive_sum<in_registers>(report_slot<Count>(space, tag) + lane_index(),
                                             reporters - lane_index(), warp_size, tag));
}

}  // namespace warpsolve::detail::cuda
