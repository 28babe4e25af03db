// Long cones. A warp keeps its slice in registers until the cone's sums are known, so memory is read once.
#pragma once

#include "kernels/cones/gpu/merge.cuh"

namespace warpsolve::detail::cones {

/// Gives the cone's sums to its first part, and to the others if `everyone` is set.
///
/// Blocks take tasks in order, and a cone has no more parts than there are blocks. So the parts of the
/// earliest unfinished cone are each some block's current task, and the wait ends.
template <class Sums>
__device__ __forceinline__ Sums merge_parts(const Sums& own, const Slice& slice, const DevicePlan& plan,
                                            std::int64_t task, bool everyone) {
  const bool first = slice.part == 0;
  if (!first && cuda::thread_index() == 0) post(plan.part_sums[task], own);
  if (!first && !everyone) return own;
  const Sums sums = collect(first ? own : Sums(), first ? plan.part_sums + task + 1 : plan.cone_sums + task,
                            first ? slice.parts - 1 : 1);
  if (first && everyone) {
#pragma unroll 1
    for (int part = 1 + cuda::thread_index(); part < slice.parts; part += block_size)
      post(plan.cone_sums[task + part], sums);
  }
  return sums;
}

/// One lane's share of as much of a slice as the warp holds at once.
template <class F, class T>
class Batch {
 public:
  /// A formula with no outputs has nothing to keep.
  static constexpr int elements = F::outputs > 0 ? slice_elements : tile_elements / F::inputs;

  __device__ Batch(const Pass<T>& pass, const Slice& slice)
      : pass_(pass),
        begin_(slice.begin + cuda::lane_index()),
        left_(slice.length - cuda::lane_index()),
        owns_head_(left_ > 0 && begin_ == slice.head) {}

  [[nodiscard]] __device__ bool owns_head() const { return owns_head_; }

  __device__ __forceinline__ void load(int offset) {
    const std::int64_t at = begin_ + offset;
#pragma unroll
    for (int k = 0; k < per_lane; ++k)
      held_[k] = in_tail(offset, k) ? read_inputs<F>(pass_.in, at + k * warp_size) : Pair<T>{};
  }
  __device__ __forceinline__ void add(const F& formula, F::Sums& sums) const {
#pragma unroll
    for (int k = 0; k < per_lane; ++k) formula.add(widen(held_[k]), sums);
  }
  __device__ __forceinline__ void store(const F& formula, Pair<> heads, int offset) const {
    const std::int64_t at = begin_ + offset;
#pragma unroll
    for (int k = 0; k < per_lane; ++k) {
      const Pair<> out = is_head(offset, k) ? heads : tail_of(formula, widen(held_[k]));
      if (k * warp_size < left_ - offset) write_outputs<F>(pass_.out, at + k * warp_size, out);
    }
  }

 private:
  static constexpr int per_lane = elements / warp_size;

  [[nodiscard]] __device__ bool is_head(int offset, int k) const {
    return k == 0 && offset == 0 && owns_head_;
  }
  [[nodiscard]] __device__ bool in_tail(int offset, int k) const {
    return k * warp_size < left_ - offset && !is_head(offset, k);
  }

  const Pass<T>& pass_;
  std::int64_t begin_;
  int left_;
  bool owns_head_;
  Pair<T> held_[per_lane];
};

/// Starts the next task's loads before this one's stores. Any sooner, and they delay the blocks' exchange.
template <class F, class T>
__device__ __forceinline__ void prefetch_task(const Pass<T>& pass, const DevicePlan& plan,
                                              std::int64_t task) {
  if (task >= plan.task_count) return;
  const Slice& slice = plan.slices[task * block_warps + cuda::warp_index()];
  if (slice.length == 0) return;
  for (int v = 0; v < F::inputs; ++v)
    cuda::prefetch(pass.in[v] + slice.begin, min(slice.length, slice_elements));
}

template <class F, class T>
__device__ __forceinline__ void run_slices(const Pass<T>& pass, const DevicePlan& plan,
                                           typename F::Tally& tally) {
  constexpr int stride = Batch<F, T>::elements;
  for (std::int64_t task = cuda::block_index(); task < plan.task_count; task += cuda::grid_blocks()) {
    const Slice slice = plan.slices[task * block_warps + cuda::warp_index()];
    const int length = slice.length;
    const Pair<T> heads = length > 0 ? read_inputs<F>(pass.in, slice.head) : Pair<T>{1, 1};
    Batch<F, T> batch(pass, slice);
    batch.load(0);
    F formula(pass.parameters, widen(heads));
    typename F::Sums sums;
    int offset = 0;
    for (;; batch.load(offset += stride)) {
      batch.add(formula, sums);
      if (offset + stride >= length) break;
    }
    if constexpr (F::Sums::count > 0) {
      sums = merge_warps(sums, slice.first_warp, slice.warps);
      if (slice.parts > 1) sums = merge_parts(sums, slice, plan, task, writes_outputs<F>(pass));
    }
    prefetch_task<F>(pass, plan, task + cuda::grid_blocks());
    const Pair<> new_heads = formula.finish(sums);
    if (writes_outputs<F>(pass)) {
      // Backwards, since the end is still in registers and what precedes it is likeliest to be in L2.
      for (;; batch.load(offset -= stride)) {
        batch.store(formula, new_heads, offset);
        if (offset == 0) break;
      }
    }
    if (batch.owns_head()) record(formula, pass, slice.cone, tally);
  }
}

}  // namespace warpsolve::detail::cones
