// RowLoop on a GPU: see kernels/core/row_loop.hpp. A warp, or part of one, takes each row. The long rows are
// listed beforehand, and the first blocks of the same grid take one each.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <type_traits>

#include "kernels/core/row_loop.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/plan/row_shape.hpp"

namespace warpsolve::detail {
namespace cuda {

struct RowSchedule {
  RowPattern pattern;
  int log_lanes = 0;
  const int* long_rows = nullptr;
  int long_count = 0;
  /// Its lanes would take more than sixteen unrolled steps over a longer one.
  int longest_short_row = 16 * row_unroll << log_lanes;
};

struct NoSum {};

/// Over each run of `lanes` lanes. Only the first of a run gets its total.
template <class Sum>
__device__ Sum sum_to_first_lane(Sum sum, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    std::array<unsigned, sizeof(Sum) / sizeof(unsigned)> words;
    static_assert(sizeof words == sizeof sum);
    memcpy(words.data(), &sum, sizeof sum);
    for (unsigned& word : words) word = shuffle_xor(word, distance);
    Sum other;
    memcpy(static_cast<void*>(&other), words.data(), sizeof sum);
    sum += other;
  }
  return sum;
}

template <class Sum, class Term>
__device__ Sum strided_sum(const Term& term, int row, int begin, int end, int stride) {
  Sum sum{};
  for (int k = begin; k < end; k += row_unroll * stride) {
    // With no branch among them, all the terms' loads are in flight at once.
    Sum terms[row_unroll];
#pragma unroll
    for (int u = 0; u < row_unroll; ++u) terms[u] = term(row, k + u * stride < end ? k + u * stride : k);
#pragma unroll
    for (int u = 0; u < row_unroll; ++u) sum += k + u * stride < end ? terms[u] : Sum{};
  }
  return sum;
}

template <class Sum, class Wanted, class Term, class Finish>
__global__ void __launch_bounds__(default_threads)
    row_loop_kernel(RowSchedule schedule, Wanted wanted, Term term, Finish finish) {
  await_previous_kernel();
  const bool is_long = block_index() < schedule.long_count;
  const int lanes = is_long ? default_threads : 1 << schedule.log_lanes;
  const int lane = thread_index() & (lanes - 1);
  const std::int64_t place =
      (grid_thread() - std::int64_t{schedule.long_count} * default_threads) >> schedule.log_lanes;
  const int row = is_long ? schedule.long_rows[block_index()] : static_cast<int>(place);
  bool works = is_long || place < schedule.pattern.rows;
  const bool is_wanted = works && wanted(row);
  const int begin = works ? load_constant(schedule.pattern.offsets + row) : 0;
  int end = works ? load_constant(schedule.pattern.offsets + row + 1) : 0;
  works = is_wanted && (is_long || end - begin <= schedule.longest_short_row);
  if (!works) end = begin;

  if constexpr (std::is_same_v<Sum, NoSum>) {
    for (int k = begin + lane; k < end; k += lanes) term(row, k);
  } else {
    Sum sum =
        sum_to_first_lane(strided_sum<Sum>(term, row, begin + lane, end, lanes), is_long ? warp_size : lanes);
    if (is_long) {
      constexpr int warps = default_threads / warp_size;
      __shared__ alignas(Sum) unsigned char bytes[warps * sizeof(Sum)];
      auto* const of_warps = reinterpret_cast<Sum*>(bytes);
      if (lane_index() == 0) of_warps[warp_index()] = sum;
      __syncthreads();
      for (int warp = 1; warp < warps && lane == 0; ++warp) sum += of_warps[warp];
    }
    if (works && lane == 0) finish(row, sum);
  }
}

template <class Visit>
__global__ void __launch_bounds__(default_threads) each_row_kernel(int rows, Visit visit) {
  await_previous_kernel();
  if (grid_thread() < rows) visit(static_cast<int>(grid_thread()));
}

/// Fills in the schedule's long rows, and returns their memory. It waits.
Buffer<int> list_long_rows(RowSchedule& schedule, Allocator& memory);

}  // namespace cuda

template <>
class RowLoop<cuda::Context> {
 public:
  RowLoop(cuda::Context& context, RowPattern pattern)
      : device_(context.gpu().index),
        stream_(context.stream()),
        schedule_{pattern, row_shape(pattern.rows, pattern.nnz, context.gpu().facts).log_lanes} {
    const cuda::DeviceScope scope(device_);
    long_rows_ = std::make_shared<Buffer<int>>(cuda::list_long_rows(schedule_, context.allocator()));
  }

  [[nodiscard]] RowLoop on(Stream stream) const {
    RowLoop moved = *this;
    moved.stream_ = stream;
    return moved;
  }

  template <class Sum, class Term, class Finish>
  void reduce(const Term& term, const Finish& finish) const {
    reduce_where<Sum>(EveryRow{}, term, finish);
  }

  template <class Sum, class Wanted, class Term, class Finish>
  void reduce_where(const Wanted& wanted, const Term& term, const Finish& finish) const {
    launch(cuda::row_loop_kernel<Sum, Wanted, Term, Finish>,
           schedule_.long_count + blocks_for(std::int64_t{schedule_.pattern.rows} << schedule_.log_lanes),
           schedule_, wanted, term, finish);
  }

  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    // A visit writes, and so cannot be unrolled: the lanes make up for that.
    RowLoop wider = *this;
    wider.schedule_.log_lanes = std::min(schedule_.log_lanes + 2, 5);
    wider.reduce<cuda::NoSum>(visit, cuda::NoSum{});
  }

  template <class Visit>
  void for_each_row(const Visit& visit) const {
    launch(cuda::each_row_kernel<Visit>, blocks_for(schedule_.pattern.rows), schedule_.pattern.rows, visit);
  }

 private:
  static std::int64_t blocks_for(std::int64_t threads) { return ceil_div(threads, cuda::default_threads); }

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, std::int64_t blocks, const Arguments&... arguments) const {
    const cuda::DeviceScope scope(device_);
    if (blocks > 0) cuda::launch(kernel, cuda::chained({blocks}), stream_, arguments...);
  }

  int device_;
  cudaStream_t stream_;
  cuda::RowSchedule schedule_;
  std::shared_ptr<Buffer<int>> long_rows_;
};

}  // namespace warpsolve::detail
