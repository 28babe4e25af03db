// A back end's sparse product against Eigen's.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "kernels/core/csr_block.hpp"
#include "kernels/core/product_offsets.hpp"
#include "tests/support/oracle.hpp"

namespace warpsolve::testing {

template <class T>
detail::SharedCsr<T> stored_in(detail::Allocator& memory, const Sparse& a) {
  std::vector<T> values;
  for (const Number value : a.coeffs()) values.push_back(detail::make_scalar<T>(value.real(), value.imag()));
  auto csr = detail::owning_csr(static_cast<int>(a.rows()), static_cast<int>(a.cols()),
                                memory.copy_of(a.outerIndexPtr(), a.rows() + 1),
                                memory.copy_of(a.innerIndexPtr(), a.nonZeros()), memory.upload(values));
  memory.wait();
  return csr;
}

template <class T, class Context>
void expect_product(Context& context, Sparse a, Sparse b) {
  a.makeCompressed();
  b.makeCompressed();
  detail::Allocator& memory = context.allocator();
  const Sparse with_no_zeros = a * b;
  const auto whole = stored_in<T>(memory, a);
  for (Eigen::Index k = 0; k < a.nonZeros(); k += 5) a.coeffs()[k] = 0;
  const auto left = stored_in<T>(memory, a);
  const auto right = stored_in<T>(memory, b);
  const Sparse expected = Sparse(a.pruned()) * b;
  const auto found = product_of(context, left->pointers(), right->pointers());
  ASSERT_EQ(found->nnz, expected.nonZeros());
  EXPECT_TRUE(memory.download(found->offsets, found->rows + 1) ==
              std::vector(expected.outerIndexPtr(), expected.outerIndexPtr() + a.rows() + 1));
  EXPECT_TRUE(memory.download(found->columns, found->nnz) ==
              std::vector(expected.innerIndexPtr(), expected.innerIndexPtr() + found->nnz));
  const auto values_of = [&](const detail::SharedCsr<T>& csr) {
    std::vector<Number> values;
    for (const T value : memory.download(csr->values, csr->nnz))
      values.emplace_back(detail::real_part(value), detail::imaginary_part(value));
    return vector_of(values);
  };
  EXPECT_LE((values_of(found) - expected.coeffs().matrix()).norm(),
            1e-14 * expected.coeffs().matrix().norm());
  EXPECT_TRUE(values_of(found) == values_of(product_of(context, left->pointers(), right->pointers())));
  EXPECT_EQ(product_of(context, left->pointers(), right->pointers(), found->nnz - 1), nullptr);

  // What an earlier product has kept changes nothing, whether or not it still holds.
  const Sparse sums = random_rows(
      static_cast<int>(a.rows() / 9), static_cast<int>(a.rows()), [](int row) { return 1 + row % 3; },
      detail::is_complex<T>, 7);
  const auto outer = stored_in<T>(memory, sums);
  detail::ProductOffsets kept;
  for (const bool has_zeros : {true, true, false, true}) {
    const auto triple = triple_product(context, outer->pointers(), (has_zeros ? left : whole)->pointers(),
                                       right->pointers(), detail::default_block_entries, kept);
    const std::vector<int> offsets = memory.download(triple->offsets, triple->rows + 1);
    const std::vector<int> columns = memory.download(triple->columns, triple->nnz);
    const Vector values = values_of(triple);
    const Sparse right_one = sums * (has_zeros ? expected : with_no_zeros);
    const Eigen::Map<const Sparse> got(sums.rows(), b.cols(), triple->nnz, offsets.data(), columns.data(),
                                       values.data());
    EXPECT_LE(Sparse(got - right_one).coeffs().matrix().norm(), 1e-14 * right_one.coeffs().matrix().norm());
  }
}

/// From rows that are empty to ones that no table in shared memory holds.
template <class T, class Context>
void expect_products_match_eigen(Context& context) {
  constexpr bool complex = detail::is_complex<T>;
  const auto uneven = [](int row) { return row % 500 == 7 ? 2500 : (row % 50 == 1 ? 90 : row % 9); };
  const auto of_length = [](int length) { return [length](int /*row*/) { return length; }; };
  for (const int length : {0, 1, 3, 7, 12, 40}) {
    SCOPED_TRACE(length);
    expect_product<T>(context, random_rows(1501, 3000, uneven, complex, 1),
                      random_rows(3000, 4001, of_length(length), complex, 2));
  }
  expect_product<T>(context, random_rows(700, 3000, of_length(4), complex, 3),
                    random_rows(3000, 2900, uneven, complex, 4));
  expect_product<T>(context, random_rows(9, 3000, uneven, complex, 5),
                    random_rows(3000, 2, of_length(1), complex, 6));
  expect_product<T>(context, Sparse(0, 3), Sparse(3, 5));
}

}  // namespace warpsolve::testing
