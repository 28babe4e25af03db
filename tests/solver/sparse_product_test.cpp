#include "kernels/cpu/sparse_product.hpp"

#include "tests/support/sparse_products.hpp"

namespace warpsolve::testing {
namespace {

TEST(SparseProduct, MatchesEigenOnTheCpu) {
  detail::cpu::Context context(3);
  expect_products_match_eigen<double>(context);
  expect_products_match_eigen<detail::Complex<double>>(context);
}

}  // namespace
}  // namespace warpsolve::testing
