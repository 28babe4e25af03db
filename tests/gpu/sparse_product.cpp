#include "kernels/cuda/sparse_product.hpp"

#include "tests/support/sparse_products.hpp"

namespace warpsolve::testing {
namespace {

TEST(SparseProduct, MatchesEigenOnTheGpu) {
  detail::cuda::Context context(detail::cuda::find_gpu({}), {});
  expect_products_match_eigen<double>(context);
  expect_products_match_eigen<detail::Complex<double>>(context);
}

}  // namespace
}  // namespace warpsolve::testing
