#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>
#include <warpsolve/csr.hpp>

namespace warpsolve::detail {

/// From `runs` runs of `length` values to `length` runs of `runs`.
template <class T>
std::vector<T> transposed(std::span<const T> values, std::int64_t runs, std::int64_t length) {
  constexpr std::int64_t band = 16;  // Runs moved together, to fill whole cache lines.
  std::vector<T> result(values.size());
  for (std::int64_t first = 0; first < runs; first += band) {
    const std::int64_t last = std::min(first + band, runs);
    for (std::int64_t j = 0; j < length; ++j) {
      for (std::int64_t i = first; i < last; ++i) result[j * runs + i] = values[i * length + j];
    }
  }
  return result;
}

template <class T>
CsrMatrix<T> transposed(const CsrMatrix<T>& matrix) {
  // offsets[column + 1] starts as the column's first slot, and so ends as its end.
  CsrMatrix<T> result{matrix.cols, matrix.rows, std::vector<std::int64_t>(matrix.cols + 2),
                      std::vector<std::int32_t>(matrix.nnz()), std::vector<T>(matrix.nnz())};
  for (const std::int32_t column : matrix.columns) ++result.offsets[column + 2];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const std::int64_t slot = result.offsets[matrix.columns[k] + 1]++;
      result.columns[slot] = row;
      result.values[slot] = matrix.values[k];
    }
  }
  result.offsets.pop_back();
  return result;
}

}  // namespace warpsolve::detail
