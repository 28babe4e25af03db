// The output of dense_kernel must exist before its size is known, so a sample guesses that. The kernel counts
// exactly in any case, and runs again if the guess was too small or wasteful.
#include "kernels/assembly/gpu/dense_kernel.cuh"
#include "kernels/core/random.hpp"

namespace warpsolve::detail::assembly {
namespace {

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
std::int64_t estimate_kept(Device& device, const Loose<T>* dense, std::int64_t count,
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

/// Long runs make a block's wait for those before it count for less; but what is kept should fit on the
/// stage, and a small array should still fill the GPU.
template <class T>
int run_length(std::int64_t count, std::int64_t kept) {
  constexpr int round = Stage<T>::round;
  constexpr std::int64_t most_rounds = 12;
  constexpr std::int64_t ample_warps = 8192;
  constexpr std::int64_t safe_entries = (Stage<T>::capacity - round) * 3 / 4;
  const std::int64_t rounds =
      std::min(1 + safe_entries * count / (kept + 1) / round, count / ample_warps / round);
  return round * static_cast<int>(std::clamp<std::int64_t>(rounds, Stage<T>::capacity / round, most_rounds));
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
  const std::int64_t estimate = estimate_kept(*this, from, count, threshold);
  const int run = run_length<T>(count, estimate);
  const std::int64_t blocks = ceil_div(count, dense_warps * run);
  auto offsets = array<std::int64_t>(dense.rows + 1);
  const auto words = array<Word>(blocks + sizeof(DenseOutcome) / sizeof(Word));
  auto* const outcome = reinterpret_cast<DenseOutcome*>(words.data() + blocks);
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
    cuda::check(cudaMemsetAsync(words.data(), 0, words.size() * sizeof(Word), stream()), "clearing memory");
    cuda::launch(dense_kernel<T>, {blocks, dense_warps * warp_size}, stream(),
                 DensePass<T>{from, dense.rows, static_cast<int>(dense.cols), Divisor(dense.cols), threshold,
                              run, values.size(), offsets.data(), columns.data(), loose(values.data()),
                              outcome, words.data()});
    const DenseOutcome found = read(outcome);
    if (found.after_first_bad != 0) {
      refuse_dense_value(count - static_cast<std::int64_t>(found.after_first_bad), dense.cols);
    }
    return static_cast<std::int64_t>(found.kept);
  };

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
  columns.shorten(nnz);
  values.shorten(nnz);
  return matrix(dense.rows, dense.cols, std::move(offsets), std::move(columns), std::move(values));
}

#define WARPSOLVE_INSTANTIATE(T) \
  template DeviceCsrMatrix<T> Device::keep_large(const DenseArray<T>&, const Threshold<T>&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::assembly
