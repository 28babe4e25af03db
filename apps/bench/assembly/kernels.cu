// The parts of rivals.hpp that are kernels.
#include "apps/bench/assembly/rivals.hpp"
#include "kernels/core/random.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/sorting.hpp"

namespace warpsolve::bench::assembly {
namespace {

namespace cuda = detail::cuda;

/// Given no `columns`, it counts into `offsets`.
__global__ void row_kernel(const float* __restrict__ dense, int rows, int cols, float threshold, int* offsets,
                           int* __restrict__ columns, float* __restrict__ values) {
  const std::int64_t row = cuda::grid_thread();
  if (row >= rows) return;
  int k = columns != nullptr ? offsets[row] : 0;
#pragma unroll 16
  for (int j = 0; j < cols; ++j) {
    const float value = dense[row * cols + j];
    const bool keep = fabsf(value) >= threshold;
    if (keep && columns != nullptr) {
      columns[k] = j;
      values[k] = value;
    }
    k += keep ? 1 : 0;
  }
  if (columns == nullptr) offsets[row] = k;
}

template <class A, class B>
bool all_equal(const A* a, const B* b, std::int64_t count, Allocator& memory) {
  const auto differ = memory.zeroed<int>(1);
  cuda::for_each(count, memory.stream(), [a, b, flag = differ.data()] __device__(std::int64_t k) {
    if (a[k] != b[k]) *flag = 1;
  });
  return memory.download(differ.data(), 1)[0] == 0;
}

/// A permutation of the numbers below side^2, by a Feistel network.
__device__ int2 shuffled_place(std::int64_t k, int side) {
  int2 place{static_cast<int>(k / side), static_cast<int>(k % side)};
  for (int round = 0; round < 4; ++round) {
    place = {place.y, (place.x + static_cast<int>(0x1p24F * detail::uniform_at(place.y, round, 1))) % side};
  }
  return place;
}

}  // namespace

Rival thread_per_row(const float* dense, float threshold, PlainCsr& result, Allocator& memory) {
  const auto space = std::make_shared<Buffer<char>>();
  return [=, &result, &memory] {
    // A warp to a block spreads the few rows over every multiprocessor.
    const cuda::Launch shape{detail::ceil_div(result.rows, detail::warp_size), detail::warp_size};
    const auto pass = [&](int* columns) {
      cuda::launch(row_kernel, shape, memory.stream(), dense, result.rows, result.cols, threshold,
                   result.offsets.data(), columns, result.values.data());
    };
    const auto workspace = [&](std::size_t bytes) {
      if (space->bytes() < bytes) *space = memory.uninitialised<char>(static_cast<std::int64_t>(bytes));
      return space->data();
    };
    pass(nullptr);
    cuda::queue_exclusive_sum(result.offsets.data(), result.rows + 1, workspace, memory.stream());
    pass(result.columns.data());
  };
}

void queue_identity(int* permutation, int count, cudaStream_t stream) {
  cuda::for_each(count, stream,
                 [permutation] __device__(std::int64_t k) { permutation[k] = static_cast<int>(k); });
}

Buffer<float> random_floats(std::int64_t count, float least, Allocator& memory) {
  auto values = memory.uninitialised<float>(count);
  cuda::for_each(count, memory.stream(), [least, to = values.data()] __device__(std::int64_t k) {
    const float value = detail::uniform_at(k, 0, 0);
    to[k] = value < least ? 0 : value;
  });
  return values;
}

PlainTriplets scattered_triplets(int side, int count, Allocator& memory) {
  PlainTriplets triplets{memory.uninitialised<int>(count), memory.uninitialised<int>(count),
                         random_floats(count, 0, memory)};
  cuda::for_each(
      count, memory.stream(),
      [side, rows = triplets.rows.data(), columns = triplets.columns.data()] __device__(std::int64_t k) {
        const int2 place = shuffled_place(k, side);
        rows[k] = place.x;
        columns[k] = place.y;
      });
  return triplets;
}

bool same_words(const void* a, const void* b, std::int64_t count, Allocator& memory) {
  return all_equal(static_cast<const int*>(a), static_cast<const int*>(b), count, memory);
}

bool same_offsets(const std::int64_t* a, const int* b, std::int64_t count, Allocator& memory) {
  return all_equal(a, b, count, memory);
}

}  // namespace warpsolve::bench::assembly
