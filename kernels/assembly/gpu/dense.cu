// A dense array to CSR in one read. The array is cut into tiles that ignore its rows, so any shape runs
// alike. A block closes up its tile's kept entries in shared memory, learns from the blocks before it where
// they go (Merrill and Garland's decoupled look-back), and writes them out whole.
//
// The output must exist before its size is known, so a sample guesses that. The pass counts exactly in any
// case, and is repeated if the guess was too small or wasteful.
#include <warpsolve/grid.hpp>

#include "kernels/assembly/gpu/loops.cuh"

namespace warpsolve::detail::assembly {
namespace {

using Word = unsigned long long;

constexpr int tile_warps = 8;
/// Loads that each thread has in flight: as many as the static shared memory can stage.
template <class T>
constexpr int steps = 96 / sizeof(T);
template <class T>
constexpr int warp_run = steps<T> * warp_size;

/// A tile's word is 0, or a count above one of these marks.
constexpr Word counts_itself = 1;
constexpr Word counts_all_so_far = 2;
constexpr unsigned mark_bits = 2;

struct Outcome {
  Word kept;
  Word after_first_bad;  ///< The elements from the first that is not finite to the end, or 0.
};

template <class T>
struct Pass {
  const Loose<T>* dense;
  std::int64_t rows;
  std::int64_t cols;
  Divisor by_cols;
  Threshold<T> threshold;
  std::int64_t capacity;
  std::int64_t* offsets;
  std::int32_t* columns;
  Loose<T>* values;
  Outcome* outcome;
  Word* tile_words;
};

/// By a whole warp. Like CUB's scan, it relies on blocks starting in order.
__device__ std::int64_t kept_before_tile(volatile Word* words, int tile, int kept) {
  const int lane = cuda::lane_index();
  if (lane == 0) words[tile] = (static_cast<Word>(kept) << mark_bits) + counts_itself;
  Word before = 0;
  for (int nearest = tile - 1;;) {
    Word word = counts_all_so_far;
    if (nearest >= lane) word = words[nearest - lane];
    const unsigned complete = cuda::lanes_where((word & counts_all_so_far) != 0);
    const bool needed = rank_among(complete) == 0;
    if (cuda::any_lane(needed && word == 0)) continue;
    before += needed ? word >> mark_bits : 0;
    if (complete != 0) break;
    nearest -= warp_size;
  }
  before = cuda::lanes_sum(before);
  if (lane == 0) words[tile] = ((before + kept) << mark_bits) + counts_all_so_far;
  return static_cast<std::int64_t>(before);
}

/// Returns how many of the warp's `length` elements are kept.
template <bool Whole, class T>
__device__ int stage_kept(const Loose<T>* from, int length, const Threshold<T>& threshold, Loose<T>* values,
                          std::uint16_t* places) {
  const int lane = cuda::lane_index();
  Loose<T> loaded[steps<T>];
#pragma unroll
  for (int step = 0; step < steps<T>; ++step) {
    const int place = step * warp_size + lane;
    loaded[step] = Whole || place < length ? from[place] : Loose<T>{};
  }
  int kept = 0;
#pragma unroll
  for (int step = 0; step < steps<T>; ++step) {
    const int place = step * warp_size + lane;
    const bool keep = (Whole || place < length) && threshold.keeps(loaded[step]);
    const unsigned lanes = cuda::lanes_where(keep);
    const int to = kept + rank_among(lanes);
    if (keep) {
      values[to] = loaded[step];
      places[to] = static_cast<std::uint16_t>(place);
    }
    kept += __popc(lanes);
  }
  return kept;
}

template <class T>
__global__ void __launch_bounds__(tile_warps* warp_size, 4) keep_kernel(Pass<T> pass) {
  __shared__ Loose<T> staged_values[tile_warps][warp_run<T>];
  __shared__ std::uint16_t staged_places[tile_warps][warp_run<T>];
  __shared__ int warp_counts[tile_warps];
  __shared__ std::int64_t warp_starts[tile_warps];
  const int lane = cuda::lane_index();
  const int warp = cuda::warp_index();
  Loose<T>* const values = staged_values[warp];
  std::uint16_t* const places = staged_places[warp];

  const std::int64_t count = pass.rows * pass.cols;
  const std::int64_t begin = min(cuda::grid_thread() / warp_size * warp_run<T>, count);
  const auto length = static_cast<int>(min(count - begin, std::int64_t{warp_run<T>}));
  const int kept = length == warp_run<T>
                       ? stage_kept<true>(pass.dense + begin, length, pass.threshold, values, places)
                       : stage_kept<false>(pass.dense + begin, length, pass.threshold, values, places);
  if (lane == 0) warp_counts[warp] = kept;
  __syncthreads();
  if (warp == 0) {
    const int own = lane < tile_warps ? warp_counts[lane] : 0;
    const int within = cuda::sum_of_lanes_before(own);
    const int of_tile = cuda::shuffle(within + own, warp_size - 1);
    const std::int64_t before = kept_before_tile(pass.tile_words, cuda::block_index(), of_tile);
    if (lane < tile_warps) warp_starts[lane] = before + within;
    if (lane == 0 && cuda::block_index() + 1 == cuda::grid_blocks()) {
      pass.offsets[pass.rows] = before + of_tile;
      pass.outcome->kept = before + of_tile;
    }
  }
  const std::int64_t first_row = pass.by_cols.quotient(begin);
  const auto first_column = static_cast<int>(begin - first_row * pass.cols);
  const auto cols = static_cast<int>(pass.cols);
  __syncthreads();

  const std::int64_t start = warp_starts[warp];
  const bool fits = start + kept <= pass.capacity;
  for (int k = lane; k < kept; k += warp_size) {
    const Loose<T> value = values[k];
    int column = first_column + places[k];
    if (column >= cols) column -= static_cast<int>(pass.by_cols.quotient(column)) * cols;
    if (!is_finite(value))
      atomicMax(&pass.outcome->after_first_bad, static_cast<Word>(count - begin - places[k]));
    if (!fits) continue;
    pass.columns[start + k] = column;
    pass.values[start + k] = value;
  }
  for (std::int64_t row = first_row + (first_column > 0 ? 1 : 0) + lane; row * cols < begin + length;
       row += warp_size) {
    const auto place = static_cast<std::uint16_t>(row * cols - begin);
    pass.offsets[row] = start + search(0, kept, [&](int k) { return places[k] >= place; });
  }
}

/// Each warp tests 32 elements in a row, from a random place in its own stretch of the array.
template <class T>
__global__ void sample_kernel(const Loose<T>* dense, std::int64_t count, std::int64_t stretch,
                              Threshold<T> threshold, Word* hits) {
  const std::int64_t piece = cuda::grid_thread() / warp_size;
  const auto shift = static_cast<std::int64_t>(__umul64hi(scramble(piece + 1), stretch - warp_size + 1));
  const std::int64_t k = piece * stretch + shift + cuda::lane_index();
  const int kept = __syncthreads_count(k < count && threshold.keeps(dense[k]) ? 1 : 0);
  if (threadIdx.x == 0) atomicAdd(hits, static_cast<Word>(kept));
}

template <class T>
std::int64_t estimate_kept(const Device& device, const Loose<T>* dense, std::int64_t count,
                           const Threshold<T>& threshold) {
  // With a fifth kept, in the worst clumps, the standard error is 1.6%.
  constexpr std::int64_t pieces = 16384;
  constexpr int threads = 1024;
  const std::int64_t stretch = round_up(ceil_div(count, pieces), warp_size);
  const auto hits = device.zeros<Word>(1);
  cuda::launch(sample_kernel<T>, {ceil_div(ceil_div(count, stretch), threads / warp_size), threads},
               device.stream(), dense, count, stretch, threshold, hits.data());
  return static_cast<std::int64_t>(device.read(hits.data())) * (stretch / warp_size);
}

}  // namespace

template <class T>
DeviceCsrMatrix<T> Device::keep_large(const DenseArray<T>& dense, const Threshold<T>& threshold) {
  const std::int64_t count = dense.rows * dense.cols;
  if (count == 0) {
    return matrix(dense.rows, dense.cols, zeros<std::int64_t>(dense.rows + 1), array<std::int32_t>(0),
                  array<T>(0));
  }
  const Loose<T>* from = loose(dense.values.data);
  const std::int64_t tiles = ceil_div(count, tile_warps * warp_run<T>);
  auto offsets = array<std::int64_t>(dense.rows + 1);
  const auto words = array<Word>(tiles + sizeof(Outcome) / sizeof(Word));
  auto* const outcome = reinterpret_cast<Outcome*>(words.data() + tiles);
  Array<std::int32_t> columns;
  Array<T> values;
  const auto reserve = [&](std::int64_t entries) {
    columns = {};
    values = {};
    require_room(*this, entries, "entries", csr_bytes<T>(dense.rows, entries));
    columns = array<std::int32_t>(entries);
    values = array<T>(entries);
  };
  const auto run_pass = [&] {
    cuda::check(cudaMemsetAsync(words.data(), 0, words.size() * sizeof(Word), stream_), "clearing memory");
    cuda::launch(keep_kernel<T>, {tiles, tile_warps * warp_size}, stream_,
                 Pass<T>{from, dense.rows, dense.cols, Divisor(dense.cols), threshold, values.size(),
                         offsets.data(), columns.data(), loose(values.data()), outcome, words.data()});
    const Outcome found = read(outcome);
    if (found.after_first_bad != 0) {
      refuse_dense_value(count - static_cast<std::int64_t>(found.after_first_bad), dense.cols);
    }
    return static_cast<std::int64_t>(found.kept);
  };

  const std::int64_t estimate = estimate_kept(*this, from, count, threshold);
  const std::int64_t slack = count / 1024 + warp_size;  // For the few clumps that a sample may miss.
  try {
    reserve(std::min(count, estimate + estimate / 16 + slack));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
    reserve(0);  // The exact size may still fit.
  }
  const std::int64_t nnz = run_pass();
  if (nnz > values.size() || values.size() > nnz + nnz / 4 + 2 * slack) {
    reserve(nnz);
    run_pass();
  }
  columns.length = values.length = nnz;
  return matrix(dense.rows, dense.cols, std::move(offsets), std::move(columns), std::move(values));
}

#define WARPSOLVE_INSTANTIATE(T) \
  template DeviceCsrMatrix<T> Device::keep_large(const DenseArray<T>&, const Threshold<T>&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::assembly
