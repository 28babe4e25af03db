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

template <class Test>
bool holds_for_all(std::int64_t count, Allocator& memory, Test test) {
  const auto failed = memory.zeroed<int>(1);
  cuda::for_each(count, memory.stream(), [test, flag = failed.data()] __device__(std::int64_t k) {
    if (!test(k)) *flag = 1;
  });
  return memory.download(failed.data(), 1)[0] == 0;
}

struct SameFloat {
  const float* a;
  const float* b;
  __device__ bool operator()(std::int64_t k) const { return a[k] == b[k]; }
};

struct SameRow {
  const std::int64_t* our_offsets;
  const int* our_columns;
  const float* our_values;
  const int* offsets;
  const int* columns;
  const float* values;

  __device__ bool operator()(std::int64_t row) const {
    const int begin = offsets[row];
    const int end = offsets[row + 1];
    if (our_offsets[row] != begin || our_offsets[row + 1] != end) return false;
    for (int k = begin; k < end; ++k) {
      const int ours = cuda::lower_bound(our_columns, begin, end, columns[k]);
      if (ours == end || our_columns[ours] != columns[k] || our_values[ours] != values[k]) return false;
    }
    return true;
  }
};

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
  return [=, &result, &memory] {
    // A warp to a block spreads the few rows over every multiprocessor.
    const cuda::Launch shape{detail::ceil_div(result.rows, detail::warp_size), detail::warp_size};
    const auto pass = [&](int* columns) {
      cuda::launch(row_kernel, shape, memory.stream(), dense, result.rows, result.cols, threshold,
                   result.offsets.data(), columns, result.values.data());
    };
    pass(nullptr);
    cuda::queue_exclusive_sum(result.offsets.data(), result.rows + 1, memory);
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

bool same_floats(const float* a, const float* b, std::int64_t count, Allocator& memory) {
  return holds_for_all(count, memory, SameFloat{a, b});
}

bool same_rows(const DeviceCsrMatrix<float>& ours, const PlainCsr& theirs, Allocator& memory) {
  return holds_for_all(
      ours.rows, memory,
      SameRow{ours.offsets.span().data(), ours.columns.span().data(), ours.values.span().data(),
              theirs.offsets.data(), theirs.columns.data(), theirs.values.data()});
}

}  // namespace warpsolve::bench::assembly
