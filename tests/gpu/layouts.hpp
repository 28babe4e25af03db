// Awkward matrices in every layout, for tests beneath the Solver that compare with plain loops on the host.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <functional>
#include <string>
#include <vector>
#include <warpsolve/error.hpp>

#include "kernels/core/random.hpp"
#include "kernels/cuda/matrix.hpp"

namespace warpsolve::testing {

using Exact = std::complex<double>;
using AllScalars = ::testing::Types<float, double, std::complex<float>, std::complex<double>>;

/// Each part in [-1/2, 1/2), and exact in every type.
template <class T>
T random_scalar(std::int64_t i, std::int64_t j) {
  const float re = detail::uniform_at(i, j, 1) - 0.5F;
  if constexpr (ComplexScalar<T>) {
    return T(re, detail::uniform_at(i, j, 2) - 0.5F);
  } else {
    return re;
  }
}

struct Pattern {
  std::string name;
  int rows;
  int cols;
  std::function<int(int row, int column)> next;  ///< The row's next column; the first follows -1.
};

/// At random gaps of `mean` on average.
inline int after_gap(int row, int column, int mean) {
  return column + 1 + static_cast<int>(detail::uniform_at(row, column + 1, 0) * (2.0F * mean - 1));
}

inline std::vector<Pattern> patterns() {
  const auto gaps = [](int mean) {
    return [=](int row, int column) { return after_gap(row, column, mean); };
  };
  const auto stencil = [](const std::vector<int>& offsets) {
    return [=](int row, int column) {
      const auto next = std::ranges::upper_bound(offsets, column - row);
      return next != offsets.end() ? row + *next : INT32_MAX;
    };
  };
  return {
      {"no rows", 0, 5, gaps(1)},
      {"no columns", 5, 0, gaps(1)},
      {"no entries", 37, 3, [](int, int) { return INT32_MAX; }},
      {"one entry", 1, 1, gaps(1)},
      {"half full", 203, 1301, gaps(2)},
      {"stencil", 1517, 1517, stencil({-41, -1, 0, 1, 41})},
      {"ragged planes", 2300, 2411, stencil({-433, -41, -1, 0, 1, 41, 433})},
      {"tall", 9001, 307, gaps(40)},
      {"thinly spread", 301, 400003, gaps(40000)},
      {"a huge row", 45, 70001,
       [](int row, int column) { return after_gap(row, column, row == 33 ? 1 : 9000); }},
      {"between penalties", 2500, 700,
       [](int row, int column) {
         if (row >= 90 && row < 1700) return after_gap(row, column, 30);
         return column <= row % 700 ? std::max(column + 1, row % 700) : INT32_MAX;
       }},
      {"rows of every length", 700, 90001,
       [](int row, int column) { return after_gap(row, column, 40 + 9000 * (row % 5) + row * row % 997); }},
      {"a huge column", 70001, 45,
       [](int row, int column) { return column < 0 ? 0 : after_gap(row, column, 200); }}};
}

/// One value in sixteen is an explicit zero.
template <class T>
CsrMatrix<T> matrix_of(const Pattern& pattern, int seed = 0) {
  CsrMatrix<T> a{pattern.rows, pattern.cols};
  for (int row = 0; row < pattern.rows; ++row) {
    for (int j = pattern.next(row, -1); j < pattern.cols; j = pattern.next(row, j)) {
      a.columns.push_back(j);
      a.values.push_back((a.nnz() + seed) % 16 == 7 ? T{} : random_scalar<T>(row + seed, j));
    }
    a.offsets.push_back(a.nnz());
  }
  return a;
}

template <class T>
void for_each_entry(const CsrMatrix<T>& a, auto visit) {
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (std::int64_t k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
      visit(row, a.columns[k], Exact(a.values[k]));
  }
}

template <class T, class U>
std::vector<Exact> product_of(const CsrMatrix<T>& a, const std::vector<U>& x, bool adjoint = false) {
  std::vector<Exact> y(adjoint ? a.cols : a.rows);
  for_each_entry(a, [&](std::int64_t i, int j, Exact value) {
    y[adjoint ? j : i] += adjoint ? std::conj(value) * Exact(x[i]) : value * Exact(x[j]);
  });
  return y;
}

template <class T>
std::vector<T> random_vector(std::int64_t length, int seed) {
  std::vector<T> values(length);
  for (std::int64_t i = 0; i < length; ++i) values[i] = random_scalar<T>(1000000 + seed, i);
  return values;
}

/// In the largest element, and to a few hundred roundings.
template <class T>
void expect_close(const std::vector<T>& found, const std::vector<Exact>& right) {
  ASSERT_EQ(found.size(), right.size());
  double size = 0;
  for (const Exact value : right) size = std::max(size, std::norm(value));
  const double tolerance = 500 * detail::epsilon<T>;
  std::size_t wrong = 0;
  for (std::size_t k = 0; k < right.size(); ++k)
    wrong += std::norm(Exact(found[k]) - right[k]) <= tolerance * tolerance * size ? 0 : 1;
  EXPECT_EQ(wrong, 0) << "of " << right.size();
}

/// A Matrix with a context of its own, and its results as host vectors.
template <class T>
class OpenMatrix {
  using Native = detail::NativeOf<T>;

 public:
  OpenMatrix(const CsrMatrix<T>& a, const detail::cuda::Settings& settings,
             std::optional<std::size_t> memory_limit = {})
      : context_(detail::cuda::find_gpu({}), {}, memory_limit),
        matrix_(context_, csr_view(a).arrays(), settings) {}

  detail::cuda::Matrix<Native>* operator->() { return &matrix_; }
  [[nodiscard]] Stream stream() const { return context_.stream(); }

  void multiply(detail::Direction direction, const T* in, T* out) {
    const detail::Multiply<void> product{nullptr, in, out};
    matrix_.multiply(direction, {&product, 1}, stream());
  }
  std::vector<double> row_sums(double scale) {
    return filled<double>(matrix_.facts().rows, [&](double* sums) { matrix_.row_sums(scale, sums); });
  }
  std::vector<double> column_squares(const void* weights, double scale) {
    return filled<double>(matrix_.facts().cols, [&](auto* sums) {
      const auto of_rows = matrix_.context().allocator().template uninitialised<double>(matrix_.facts().rows);
      matrix_.line_squares(
          {.scale = scale, .weights = weights, .of_rows = of_rows.data(), .of_columns = sums});
    });
  }
  std::vector<T> diagonal() {
    return filled<T>(matrix_.facts().rows, [&](T* entries) { matrix_.diagonal(entries); });
  }
  CsrMatrix<T> entries() {
    CsrMatrix<T> all{matrix_.facts().rows, matrix_.facts().cols};
    const auto append = [&](auto& to, const auto* from, std::int64_t count) {
      std::ranges::copy(context_.allocator().download(from, count), std::back_inserter(to));
    };
    for (const auto& [first_row, csr] : matrix_.entries()) {
      for (const int offset : context_.allocator().download(csr->offsets + 1, csr->rows))
        all.offsets.push_back(all.nnz() + offset);
      append(all.columns, csr->columns, csr->nnz);
      append(all.values, reinterpret_cast<const T*>(csr->values), csr->nnz);
    }
    return all;
  }

 private:
  template <class U>
  std::vector<U> filled(std::int64_t count, auto fill) {
    const auto array = context_.allocator().uninitialised<U>(count);
    fill(array.data());
    return context_.allocator().download(array.data(), count);
  }

  detail::cuda::Context context_;
  detail::cuda::Matrix<Native> matrix_;
};

template <class T>
detail::NativeOf<T>* native(T* data) {
  return reinterpret_cast<detail::NativeOf<T>*>(data);
}

/// Calls check(matrix, a, pattern) for every pattern in every layout that can hold it, on this card and as
/// planned for a small one, and then in row blocks.
template <class T>
void for_each_layout(auto check) {
  std::vector<int> held(detail::layout_names.size());
  for (const Pattern& pattern : patterns()) {
    SCOPED_TRACE(pattern.name);
    const CsrMatrix<T> a = matrix_of<T>(pattern);
    for (std::size_t k = 0; k < 2 * held.size(); ++k) {
      detail::cuda::Settings settings{.compute_capability = k % 2 == 0 ? 0 : 75};
      settings.blocks.request.forced = static_cast<detail::LayoutKind>(k / 2);
      SCOPED_TRACE(std::string(detail::layout_names[k / 2]) + (k % 2 == 0 ? "" : ", small card"));
      std::optional<OpenMatrix<T>> matrix;
      try {
        matrix.emplace(a, settings);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::invalid_input) << error.what();
        continue;
      }
      ++held[k / 2];
      check(*matrix, a, pattern);
    }
    SCOPED_TRACE("row blocks");
    OpenMatrix<T> matrix(a, {.blocks = {.block_entries = 2500 + a.nnz() / 4}});
    check(matrix, a, pattern);
  }
  for (std::size_t k = 0; k < held.size(); ++k) EXPECT_GE(held[k], 4) << detail::layout_names[k];
}

}  // namespace warpsolve::testing
