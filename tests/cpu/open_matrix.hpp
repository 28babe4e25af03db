// A Matrix with a context of its own, and its results as host vectors.
#pragma once

#include <vector>

#include "kernels/cpu/matrix.hpp"

namespace warpsolve::detail::cpu {

struct TestSettings {
  int threads = 0;
  std::string forced_layout{};
  Simd simd = simd_levels().back();
  bool always_share = false;
};

template <class T>
struct OpenMatrix {
  OpenMatrix(const auto& given, const TestSettings& settings)
      : context(settings.threads, settings.simd),
        // About what LSMR holds.
        inner(context, given, {settings.forced_layout, settings.always_share, {.vectors = {2, 4}}}) {}

  Matrix<T>* operator->() { return &inner; }

  void multiply(Direction direction, const T* in, T* out) {
    const Multiply<void> product{nullptr, in, out};
    inner.multiply(direction, {&product, 1}, nullptr);
  }
  std::vector<double> row_sums(double scale) {
    std::vector<double> sums(inner.facts().rows, -1);
    inner.row_sums(scale, sums.data());
    return sums;
  }
  std::vector<double> column_squares(const RealOf<T>* weights, double scale) {
    std::vector<double> sums(inner.facts().cols, -1);
    std::vector<double> of_rows(inner.facts().rows);
    inner.line_squares(
        {.scale = scale, .weights = weights, .of_rows = of_rows.data(), .of_columns = sums.data()});
    return sums;
  }
  std::vector<T> diagonal() {
    std::vector<T> entries(inner.facts().rows);
    inner.diagonal(entries.data());
    return entries;
  }

  Context context;
  Matrix<T> inner;
};

}  // namespace warpsolve::detail::cpu
