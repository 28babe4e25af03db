// Sparsity patterns for the CPU layouts' tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "kernels/core/random.hpp"

namespace warpsolve::detail::cpu {

struct TestPattern {
  std::int64_t cols = 0;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> columns{};

  [[nodiscard]] std::int64_t rows() const { return std::ssize(offsets) - 1; }
};

using Columns = std::set<std::int64_t>;

/// Drops the columns that fall outside.
inline TestPattern from_rows(std::int64_t rows, std::int64_t cols,
                             const std::function<Columns(std::int64_t)>& row) {
  TestPattern pattern{cols};
  for (std::int64_t i = 0; i < rows; ++i) {
    for (const std::int64_t j : row(i)) {
      if (j >= 0 && j < cols) pattern.columns.push_back(static_cast<std::int32_t>(j));
    }
    pattern.offsets.push_back(std::ssize(pattern.columns));
  }
  return pattern;
}

inline std::int64_t pick(std::int64_t below, std::int64_t i, std::int64_t j, int seed = 0) {
  return static_cast<std::int64_t>(static_cast<double>(below) * uniform_at(i, j, seed));
}

inline TestPattern with_density(std::int64_t rows, std::int64_t cols, double density, int seed = 0) {
  return from_rows(rows, cols, [=](std::int64_t i) {
    Columns row;
    for (std::int64_t j = 0; j < cols; ++j) {
      if (uniform_at(i, j, seed) < density) row.insert(row.end(), j);
    }
    return row;
  });
}

/// Each row has `count` runs of `length` columns, at random.
inline TestPattern scattered(std::int64_t rows, std::int64_t cols, int count, int length = 1) {
  return from_rows(rows, cols, [=](std::int64_t i) {
    Columns row;
    for (int k = 0; k < count * length; ++k) row.insert(pick(cols, i, k / length) + k % length);
    return row;
  });
}

inline TestPattern on_diagonals(std::int64_t rows, std::int64_t cols,
                                const std::vector<std::int64_t>& offsets) {
  return from_rows(rows, cols, [&](std::int64_t i) {
    Columns row;
    for (const std::int64_t offset : offsets) row.insert(i + offset);
    return row;
  });
}

/// Each row runs down an image `width` pixels wide, two pixels at a time.
inline TestPattern down_an_image(std::int64_t rows, std::int64_t width, std::int64_t height) {
  return from_rows(rows, width * height, [=](std::int64_t i) {
    Columns row;
    for (std::int64_t y = 0; y < height; ++y) row.insert({y * width + i % width, y * width + i % width + 1});
    return row;
  });
}

}  // namespace warpsolve::detail::cpu
