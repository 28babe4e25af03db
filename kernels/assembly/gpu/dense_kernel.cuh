// A dense array to CSR in one read. The array is cut into runs that ignore its rows, so any shape goes alike.
// A warp closes up its run's kept entries in shared memory, learns from the blocks before its own where they
// go, and writes them out whole. What does not fit on the stage is read again, from the caches.
#pragma once

#include <warpsolve/grid.hpp>

#include "kernels/assembly/gpu/look_back.cuh"

namespace warpsolve::detail::assembly {

inline constexpr int dense_warps = 8;

template <class T>
struct Stage {
  /// Loads that a thread has in flight, and what a warp reads with them.
  static constexpr int steps = 32 / sizeof(T);
  static constexpr int round = steps * warp_size;
  /// Six blocks' stages fit on a Hopper multiprocessor.
  static constexpr int capacity = 4608 / (sizeof(T) + sizeof(std::uint16_t)) / warp_size * warp_size;

  Loose<T> values[capacity];
  std::uint16_t places[capacity];  ///< Within the run.
};

struct DenseOutcome {
  Word kept;
  Word after_first_bad;  ///< The elements from the first that is not finite to the end, or 0.
};

template <class T>
struct DensePass {
  const Loose<T>* dense;
  std::int64_t rows;
  int cols;
  Divisor by_cols;
  Threshold<T> threshold;
  int run;                ///< Elements for each warp: whole rounds.
  std::int64_t capacity;  ///< Of the output. Entries past it are only counted.
  std::int64_t* offsets;
  std::int32_t* columns;
  Loose<T>* values;
  DenseOutcome* outcome;
  Word* block_words;
};

/// One warp's run. The elements from `first_` up to `last_` are on its stage, as `kept_` entries.
template <class T>
class DenseRun {
 public:
  __device__ DenseRun(const DensePass<T>& pass, std::int64_t number, Stage<T>& stage)
      : pass_(pass),
        stage_(stage),
        begin_(min(number * pass.run, pass.rows * pass.cols)),
        length_(static_cast<int>(min(pass.rows * pass.cols - begin_, std::int64_t{pass.run}))) {}

  [[nodiscard]] __device__ bool has_more() const { return last_ < length_; }

  __device__ void stage_more() {
    constexpr int round = Stage<T>::round;
    first_ = last_;
    kept_ = 0;
#pragma unroll 1
    while (last_ + round <= length_ && kept_ + round <= Stage<T>::capacity)
      stage_steps<Stage<T>::steps, true>();
#pragma unroll 1
    while (has_more() && last_ + round > length_ && kept_ + warp_size <= Stage<T>::capacity)
      stage_steps<1, false>();
  }

  /// Of the whole run, after the first stage_more().
  [[nodiscard]] __device__ int count_kept() const {
    if (!has_more()) return kept_;
    int more = 0;
#pragma unroll 4
    for (int place = last_ + cuda::lane_index(); place < length_; place += warp_size) {
      more += pass_.threshold.keeps(pass_.dense[begin_ + place]) ? 1 : 0;
    }
    return kept_ + cuda::lanes_sum(more);
  }

  /// Writes the staged entries from `start` on, and the offsets of the rows that begin among them. Returns
  /// where the next go.
  [[nodiscard]] __device__ std::int64_t write(std::int64_t start) const {
    const int cols = pass_.cols;
    const std::int64_t first_row = pass_.by_cols.quotient(begin_ + first_);
    const auto shift = static_cast<int>(begin_ - first_row * cols);  // From a place to a column of that row.
    const bool fits = start + kept_ <= pass_.capacity;
#pragma unroll 1
    for (int k = cuda::lane_index(); k < kept_; k += warp_size) {
      const Loose<T> value = stage_.values[k];
      int column = shift + stage_.places[k];
      if (column >= cols) column -= static_cast<int>(pass_.by_cols.quotient(column)) * cols;
      if (!is_finite(value)) report(stage_.places[k]);
      if (!fits) continue;
      pass_.columns[start + k] = column;
      pass_.values[start + k] = value;
    }
    for (std::int64_t row = first_row + (shift + first_ > 0 ? 1 : 0) + cuda::lane_index();
         row * cols < begin_ + last_; row += warp_size) {
      const auto place = static_cast<std::uint16_t>(row * cols - begin_);
      pass_.offsets[row] = start + search(0, kept_, [&](int k) { return stage_.places[k] >= place; });
    }
    return start + kept_;
  }

 private:
  template <int Steps, bool Whole>
  __device__ void stage_steps() {
    const int own = last_ + cuda::lane_index();
    const bool present = Whole || own < length_;
    const Loose<T>* from = pass_.dense + begin_ + own;
    Loose<T> loaded[Steps];
#pragma unroll
    for (int step = 0; step < Steps; ++step) loaded[step] = present ? from[step * warp_size] : Loose<T>{};
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
      const bool keep = present && pass_.threshold.keeps(loaded[step]);
      const unsigned lanes = cuda::lanes_where(keep);
      const int to = kept_ + cuda::count_before(lanes);
      if (keep) {
        stage_.values[to] = loaded[step];
        stage_.places[to] = static_cast<std::uint16_t>(own + step * warp_size);
      }
      kept_ += __popc(lanes);
    }
    last_ = Whole ? last_ + Steps * warp_size : min(last_ + warp_size, length_);
  }

  __device__ void report(int place) const {
    atomicMax(&pass_.outcome->after_first_bad, static_cast<Word>(pass_.rows * pass_.cols - begin_ - place));
  }

  const DensePass<T>& pass_;
  Stage<T>& stage_;
  std::int64_t begin_;
  int length_;
  int first_ = 0;
  int last_ = 0;
  int kept_ = 0;
};

template <class T>
__global__ void __launch_bounds__(dense_warps* warp_size) dense_kernel(const DensePass<T> pass) {
  __shared__ Stage<T> stages[dense_warps];
  __shared__ int warp_counts[dense_warps];
  __shared__ std::int64_t warp_starts[dense_warps];
  const int lane = cuda::lane_index();
  // The shuffles tell the compiler that a warp's lanes agree, and keep it from working the stage's address
  // out again, from a slow special register, for every entry.
  const int warp = cuda::shuffle(cuda::warp_index(), 0);
  const unsigned address = cuda::shuffle(static_cast<unsigned>(__cvta_generic_to_shared(stages + warp)), 0);
  DenseRun<T> run(pass, std::int64_t{blockIdx.x} * dense_warps + warp,
                  *static_cast<Stage<T>*>(__cvta_shared_to_generic(address)));
  run.stage_more();
  const int kept = run.count_kept();
  if (lane == 0) warp_counts[warp] = kept;
  __syncthreads();
  if (warp == 0) {
    const int own = lane < dense_warps ? warp_counts[lane] : 0;
    const int within = cuda::sum_of_lanes_before(own);
    const int of_block = cuda::shuffle(within + own, warp_size - 1);
    const std::int64_t before = sum_of_blocks_before(pass.block_words, of_block);
    if (lane < dense_warps) warp_starts[lane] = before + within;
    if (lane == 0 && cuda::block_index() + 1 == cuda::grid_blocks()) {
      pass.offsets[pass.rows] = before + of_block;
      pass.outcome->kept = before + of_block;
    }
  }
  __syncthreads();
  for (std::int64_t start = run.write(warp_starts[warp]); run.has_more(); start = run.write(start)) {
    __syncwarp();
    run.stage_more();
    __syncwarp();
  }
}

}  // namespace warpsolve::detail::assembly
