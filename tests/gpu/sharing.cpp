// Several right-hand sides on one read of the matrix.
#include <algorithm>

#include "tests/gpu/sweep_system.hpp"

namespace warpsolve::testing {
namespace {

using detail::never_shared;

template <class T>
class SharedProducts : public ::testing::Test {};
TYPED_TEST_SUITE(SharedProducts, AllScalars);

template <class T>
void expect_sweeps(OpenMatrix<T>& matrix, const CsrMatrix<T>& a, int count) {
  using Real = detail::RealOf<T>;
  const bool weighted = count % 2 == 1;
  std::vector<Real> weights = weighted ? random_vector<Real>(a.rows, 50) : std::vector<Real>(a.rows);
  for (Real& weight : weights) weight += 1;
  const DeviceArray device_weights(weights);
  std::vector<System<T>> systems;
  std::vector<detail::RowOperation<detail::NativeOf<T>>> operations(count);
  for (int k = 0; k < count; ++k)
    operations[k] = systems.emplace_back(a, k).operation(weighted ? device_weights.data() : nullptr);
  std::vector<detail::cuda::Gradient<detail::NativeOf<T>>> gradients(count);
  matrix->products(operations, gradients, matrix.stream());
  for (int k = 0; k < count; ++k) {
    SCOPED_TRACE("system " + std::to_string(k) + " of " + std::to_string(count));
    systems[k].expect_sweep(a, weights, gradients[k]);
  }
}

template <class T>
void expect_single_products(OpenMatrix<T>& matrix, const CsrMatrix<T>& a, int count, bool adjoint) {
  std::vector<DeviceArray<T>> ins;
  std::vector<DeviceArray<T>> outs;
  std::vector<detail::Multiply<void>> products(count);
  for (int k = 0; k < count; ++k) {
    ins.emplace_back(random_vector<T>(adjoint ? a.rows : a.cols, k));
    outs.emplace_back(std::vector<T>(adjoint ? a.cols : a.rows, NAN));
    products[k] = {nullptr, ins[k].data(), outs[k].data()};
  }
  matrix->multiply(adjoint ? detail::Direction::adjoint : detail::Direction::forward, products,
                   matrix.stream());
  for (int k = 0; k < count; ++k) expect_close(outs[k].download(), product_of(a, ins[k].download(), adjoint));
}

TYPED_TEST(SharedProducts, MatchPlainLoops) {
  using T = TypeParam;
  for (const Pattern& pattern : patterns()) {
    const CsrMatrix<T> a = matrix_of<T>(pattern);
    for (const auto kernels : {detail::Kernels::ours, detail::Kernels::cusparse}) {
      OpenMatrix<T> matrix(a, {.blocks = {.request = {kernels}}, .always_share = true});
      SCOPED_TRACE(pattern.name + ", " + matrix->facts().plan);
      ASSERT_EQ(matrix->fewest_shared_systems(), 2);
      for (const int count : {16, 2, 3, 7, 9}) expect_sweeps(matrix, a, count);
      expect_single_products(matrix, a, 5, false);
      expect_single_products(matrix, a, 2, true);
    }
  }
}

/// Short enough to run under compute-sanitizer. A long row and a long column are each cut into pieces.
TYPED_TEST(SharedProducts, ABriefRunMatchesPlainLoops) {
  using T = TypeParam;
  const Pattern dense{"dense", 37, 101, [](int, int j) { return j + 1; }};
  const Pattern uneven{"uneven", 1100, 2300,
                       [](int row, int j) { return j < 0 ? 0 : after_gap(row, j, row == 33 ? 1 : 500); }};
  for (const Pattern& pattern : {dense, uneven}) {
    const CsrMatrix<T> a = matrix_of<T>(pattern);
    OpenMatrix<T> matrix(a, {.always_share = true});
    SCOPED_TRACE(pattern.name);
    ASSERT_EQ(matrix->fewest_shared_systems(), 2);
    for (const int count : {16, 3}) expect_sweeps(matrix, a, count);
    expect_single_products(matrix, a, 7, true);
  }
}

Pattern large_and_tall() {
  return {"", 100000, 2000, [](int row, int j) { return after_gap(row, j, 40); }};
}

TEST(Sharing, LeavesTheSingleLayoutIntactAfterItsTrial) {
  const CsrMatrix<double> a = matrix_of<double>(large_and_tall());
  OpenMatrix<double> matrix(a, {});
  if (matrix->fewest_shared_systems() != never_shared) expect_sweeps(matrix, a, 16);
  const std::vector<double> y = random_vector<double>(a.rows, 0);
  const DeviceArray<double> x(a.cols);
  matrix.multiply(detail::Direction::adjoint, DeviceArray(y).data(), x.data());
  expect_close(x.download(), product_of(a, y, true));
}

TEST(Sharing, FollowsNewValues) {
  const Pattern pattern = patterns().back();
  OpenMatrix<float> matrix(matrix_of<float>(pattern), {.always_share = true});
  ASSERT_EQ(matrix->fewest_shared_systems(), 2);
  const CsrMatrix<float> next = matrix_of<float>(pattern, 3);
  matrix->replace_values(csr_view(next).arrays());
  ASSERT_EQ(matrix->fewest_shared_systems(), 2);
  expect_sweeps(matrix, next, 4);
}

TEST(Sharing, IsDeclinedInRowBlocksAndWithoutRoom) {
  const CsrMatrix<float> a = matrix_of<float>(large_and_tall());
  OpenMatrix<float> in_blocks(a, {.blocks = {.block_entries = a.nnz() / 2}, .always_share = true});
  EXPECT_EQ(in_blocks->fewest_shared_systems(), never_shared);
  OpenMatrix<float> cramped(a, {.blocks = {.request = {.use = {.vectors = {2, 4}}}}, .always_share = true},
                            20 * a.nnz());
  EXPECT_EQ(cramped->fewest_shared_systems(), never_shared);
}

}  // namespace
}  // namespace warpsolve::testing
