#include "kernels/cuda/row_loop.cuh"

namespace warpsolve::detail::cuda {

Buffer<int> list_long_rows(RowSchedule& schedule, Allocator& memory) {
  const int longest = schedule.longest_short_row;
  if (schedule.pattern.nnz <= longest) return {};
  auto list = memory.uninitialised<int>(1 + schedule.pattern.nnz / longest);
  int* const count = list.data();
  memory.clear(count, sizeof *count);
  for_each(schedule.pattern.rows, memory.stream(),
           [=, offsets = schedule.pattern.offsets] __device__(std::int64_t row) {
             if (offsets[row + 1] - offsets[row] > longest)
               count[1 + atomicAdd(count, 1)] = static_cast<int>(row);
           });
  schedule.long_rows = count + 1;
  schedule.long_count = memory.read(count);
  return schedule.long_count > 0 ? std::move(list) : Buffer<int>();
}

}  // namespace warpsolve::detail::cuda
