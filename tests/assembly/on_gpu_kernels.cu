// The tests that need kernels of their own: the grid's loops, and arrays too long to make on the host.
#include <warpsolve/grid_loops.cuh>

#include "tests/assembly/grid_cases.hpp"

namespace warpsolve::testing {
namespace {

constexpr std::int64_t past_32_bits = (std::int64_t{1} << 32U) + 12345;

template <class T>
void fill_cyclically(DeviceAssembler& assembler, DeviceSpan<T> array, std::int64_t period) {
  for_each(assembler, Grid(array.size()), [period, to = array.data()] __device__(const GridIndex<1>& at) {
    to[at.position] = static_cast<T>(at.position % period);
  });
}

/// Of a matrix that should keep each element of fill_cyclically() that is not 0, with a period of `cols` + 1.
std::int64_t wrong_entries(DeviceAssembler& assembler, const DeviceCsrMatrix<float>& matrix) {
  return transform_reduce<std::int64_t>(
      assembler, Grid(matrix.rows, matrix.cols), Reduce::sum,
      [period = matrix.cols + 1, offsets = matrix.offsets.span().data(),
       columns = matrix.columns.span().data(),
       values = matrix.values.span().data()] __device__(const GridIndex<2>& at) {
        const std::int64_t k = at.position - (at.position + period - 1) / period;
        const std::int64_t value = at.position % period;
        if (at[1] == 0 && offsets[at[0]] != k) return true;
        return value != 0 && (columns[k] != at[1] || values[k] != static_cast<float>(value));
      });
}

class LargeArrays : public AssemblyTest {
 protected:
  static bool has_free(double gigabytes) {
    std::size_t free = 0;
    std::size_t total = 0;
    require_success(cudaMemGetInfo(&free, &total));
    return static_cast<double>(free) > 1e9 * gigabytes;
  }
};

TEST_F(LargeArrays, CountingPast31Bits) {
  if (!has_free(46)) GTEST_SKIP() << "needs 46 GB";
  constexpr std::int64_t length = (std::int64_t{1} << 31U) + 1001;
  auto values = assembler.zeros<std::int32_t>(length);
  fill_cyclically(assembler, values.span(), 3);
  const auto found = assembler.count_values(values.span());
  EXPECT_EQ(found.values.to_host(), (std::vector{0, 1, 2}));
  EXPECT_EQ(found.counts.to_host(), (std::vector{(length + 2) / 3, (length + 1) / 3, length / 3}));
}

TEST_F(LargeArrays, KeepingPast32Bits) {
  if (!has_free(56)) GTEST_SKIP() << "needs 56 GB";
  constexpr std::int64_t rows = 70001;
  constexpr std::int64_t cols = 61403;
  auto dense = assembler.zeros<float>(rows * cols);
  fill_cyclically(assembler, dense.span(), cols + 1);
  const auto matrix = assembler.from_dense(rows, cols, dense.span(), 0.5);
  ASSERT_EQ(matrix.nnz(), rows * cols - (rows * cols + cols) / (cols + 1));
  EXPECT_EQ(wrong_entries(assembler, matrix), 0);
}

std::int64_t sum_of(DeviceAssembler& assembler, DeviceSpan<const std::uint8_t> bytes) {
  return transform_reduce<std::int64_t>(
      assembler, Grid(bytes.size()), Reduce::sum,
      [from = bytes.data()] __device__(const GridIndex<1>& at) { return from[at.position]; });
}

TEST_F(LargeArrays, FillingAndPackingPast32Bits) {
  if (!has_free(9)) GTEST_SKIP() << "needs 9 GB";
  auto source = assembler.zeros<std::uint8_t>(past_32_bits);
  auto packed = assembler.zeros<std::uint8_t>(past_32_bits);
  const DeviceSpan head(source.span().data(), 7);
  const DeviceSpan tail(head.data() + 7, past_32_bits - 7);
  assembler.fill(tail, 3);
  assembler.pack(assembler.segments(std::vector{tail, head}), packed.span());
  EXPECT_EQ(sum_of(assembler, {packed.span().data(), tail.size()}), 3 * (past_32_bits - 7));
  EXPECT_EQ(sum_of(assembler, packed.span()), 3 * (past_32_bits - 7));
}

TEST_F(LargeArrays, OneRunOfRepeats) {
  constexpr std::int64_t count = 50000000;
  const auto places = assembler.zeros<std::int32_t>(count);
  auto values = assembler.zeros<double>(count);
  fill_cyclically(assembler, values.span(), count);
  const auto matrix = assembler.from_triplets(1, 1, places.span(), places.span(), values.span());
  EXPECT_EQ(matrix.values.to_host(), std::vector{0.5 * count * (count - 1)});
}

// No octant holds enough of these points to show that their pairs cannot fit: only counting them does.
TEST_F(LargeArrays, SpreadPointsWithTooManyPairsAreRefused) {
  std::size_t free = 0;
  std::size_t total = 0;
  require_success(cudaMemGetInfo(&free, &total));
  const auto count = static_cast<std::int64_t>(std::sqrt(static_cast<double>(total)));
  const Held points(random_values<float>(3 * count));
  EXPECT_FAILS(assembler.from_neighbours(points.span(), 3, 0.7), "or more pairs", ErrorKind::memory);
}

}  // namespace
}  // namespace warpsolve::testing
