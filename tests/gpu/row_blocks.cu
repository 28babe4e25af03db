// A matrix of more than 2^31 entries, made on the device, whose products are known in closed form.
#include <gmock/gmock.h>

#include <cmath>
#include <warpsolve/solver.hpp>

#include "tests/gpu/device_array.hpp"

namespace warpsolve::testing {
namespace {

constexpr int row_length = 64;
constexpr int classes = 61;
constexpr int cols = row_length * classes;
constexpr std::int64_t rows_per_class = 560001;
constexpr std::int64_t rows = rows_per_class * classes;
constexpr std::int64_t nnz = rows * row_length;
static_assert(nnz > std::int64_t{1} << 31);

/// Row i has this value in each column that equals i modulo `classes`.
__host__ __device__ float value_in(std::int64_t row) { return row < rows / 2 ? 1 : 2; }

__global__ void fill_kernel(std::int64_t* offsets, int* columns, float* values) {
  const std::int64_t k = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (k <= rows) offsets[k] = k * row_length;
  if (k >= nnz) return;
  columns[k] = static_cast<int>(k % row_length * classes + k / row_length % classes);
  values[k] = value_in(k / row_length);
}

Solver<float> huge_solver(Backend backend) {
  const DeviceArray<std::int64_t> offsets(rows + 1);
  const DeviceArray<int> columns(nnz);
  const DeviceArray<float> values(nnz);
  fill_kernel<<<nnz / 256 + 1, 256>>>(offsets.data(), columns.data(), values.data());
  require_success(cudaDeviceSynchronize());
  return Solver(csr_view(rows, cols, offsets.span(), columns.span(), values.span()), {.backend = backend});
}

TEST(RowBlocks, MoreThanTwoToThe31EntriesAreSolved) {
  std::size_t free = 0;
  std::size_t total = 0;
  require_success(cudaMemGetInfo(&free, &total));
  if (free < 20 * nnz) GTEST_SKIP() << "needs 44 GB of device memory";
  Solver solver = huge_solver(Backend::cuda);
  EXPECT_EQ(solver.setup().nnz, nnz);
  EXPECT_THAT(solver.setup().plan, ::testing::HasSubstr("row blocks"));

  // Constant within each class of columns, so it is the least-norm solution for its own product.
  std::vector<float> right(cols);
  for (int j = 0; j < cols; ++j) right[j] = static_cast<float>(1 + j % classes);
  std::vector<float> b(rows);
  solver.multiply(right, b);
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < rows; ++i)
    wrong += b[i] != value_in(i) * row_length * right[i % classes] ? 1 : 0;
  EXPECT_EQ(wrong, 0);

  std::vector<float> x(cols);
  EXPECT_EQ(solver.solve(b, x).status, Status::converged);
  EXPECT_THAT(x, ::testing::Pointwise(::testing::FloatNear(2e-3), right));
  EXPECT_NEAR(solver.matrix_norm() / std::sqrt(2.5 * rows_per_class * row_length), 1, 1e-3);
}

}  // namespace
}  // namespace warpsolve::testing
