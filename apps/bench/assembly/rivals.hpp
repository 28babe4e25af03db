// The usual ways to do what an Assembler does. Each has its memory beforehand, so none is timed allocating.
#pragma once

#include <cstdint>
#include <functional>
#include <warpsolve/device_vector.hpp>

#include "kernels/cuda/memory.hpp"

namespace warpsolve::bench::assembly {

using detail::Buffer;
using detail::cuda::Allocator;

struct PlainCsr {
  PlainCsr(int row_count, int column_count, std::int64_t nnz, Allocator& memory)
      : rows(row_count),
        cols(column_count),
        offsets(memory.zeroed<int>(rows + 1)),
        columns(memory.zeroed<int>(nnz)),
        values(memory.zeroed<float>(nnz)) {}

  int rows;
  int cols;
  Buffer<int> offsets;
  Buffer<int> columns;
  Buffer<float> values;
};

struct PlainTriplets {
  Buffer<int> rows;
  Buffer<int> columns;
  Buffer<float> values;
};

/// Queues a rival's work, and holds its workspace.
using Rival = std::function<void()>;

/// Counts, scans and writes, a thread to a row.
Rival thread_per_row(const float* dense, float threshold, PlainCsr& result, Allocator& memory);

/// It has no threshold, so `dense` must have its small entries zeroed already.
Rival cusparse_dense_to_sparse(const float* dense, PlainCsr& result, Allocator& memory);

/// coosortByRow, a gather and coo2csr. It sorts `rows` and the result's columns in place, and sums no
/// repeats.
Rival cusparse_sort_and_convert(int* rows, const float* values, PlainCsr& result, Allocator& memory);

void queue_identity(int* permutation, int count, cudaStream_t stream);

/// Uniform on [0, 1), and 0 where that is below `least`.
Buffer<float> random_floats(std::int64_t count, float least, Allocator& memory);

/// Distinct places of a square matrix, in a scattered order.
PlainTriplets scattered_triplets(int side, int count, Allocator& memory);

bool same_floats(const float* a, const float* b, std::int64_t count, Allocator& memory);

/// Whether each row has the same entries, in any order: cusparseDenseToSparse leaves them unsorted. Ours must
/// ascend.
bool same_rows(const DeviceCsrMatrix<float>& ours, const PlainCsr& theirs, Allocator& memory);

}  // namespace warpsolve::bench::assembly
