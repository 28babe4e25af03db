// Arrays with a double for each row or column, worked on where the matrix is.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/core/context.hpp"
#include "kernels/core/operator.hpp"
#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

/// Of the positive ones among values that are not negative.
struct Extremes {
  double least = infinity;
  double largest = 0;
  double count = 0;
  double zeros = 0;

  [[nodiscard]] double ratio() const { return count > 0 ? largest / least : 1; }

  WARPSOLVE_HD void add(const Extremes& other) {
    least = std::min(least, other.least);
    largest = std::max(largest, other.largest);
    count += other.count;
    zeros += other.zeros;
  }
  /// For rows, which may be split.
  [[nodiscard]] Extremes over(Ranks& ranks) const {
    std::array<double, 2> ends{-least, largest};
    std::array<double, 2> counts{count, zeros};
    ranks.maximise(ends);
    ranks.sum(counts);
    return {-ends[0], ends[1], counts[0], counts[1]};
  }
};

/// In rounds, of which each merges short runs.
template <class ContextType, class Real>
Extremes extremes_of(ContextType& context, const Real* values, std::int64_t count) {
  constexpr std::int64_t run = 32;
  Allocator& memory = context.allocator();
  auto parts = memory.uninitialised<Extremes>(ceil_div(count, run));
  context.for_each(parts.size(), [=, to = parts.data()] WARPSOLVE_IN_CONTEXT(std::int64_t part) {
    Extremes found;
    for (std::int64_t k = part * run; k < (part + 1) * run && k < count; ++k) {
      const double value = values[k];
      found.add(value > 0 ? Extremes{value, value, 1, 0} : Extremes{.zeros = 1});
    }
    to[part] = found;
  });
  while (parts.size() > 8 * run) {
    auto fewer = memory.uninitialised<Extremes>(ceil_div(parts.size(), run));
    context.for_each(fewer.size(), [size = parts.size(), from = parts.data(),
                                    to = fewer.data()] WARPSOLVE_IN_CONTEXT(std::int64_t part) {
      Extremes found;
      for (std::int64_t k = part * run; k < (part + 1) * run && k < size; ++k) found.add(from[k]);
      to[part] = found;
    });
    parts = std::move(fewer);
  }
  Extremes all;
  for (const Extremes& part : memory.download(parts.data(), parts.size())) all.add(part);
  return all;
}

struct Lines {
  Buffer<double> rows{};
  Buffer<double> columns{};
};

/// The squares that `wanted` describes, with the columns' summed over all ranks.
inline Lines line_squares(Context& context, Matrix& matrix, LineSquares wanted) {
  Allocator& memory = context.allocator();
  Lines squares{memory.uninitialised<double>(matrix.facts().rows),
                memory.uninitialised<double>(matrix.facts().cols)};
  wanted.of_rows = squares.rows.data();
  wanted.of_columns = squares.columns.data();
  matrix.line_squares(wanted);
  if (context.ranks().split) {
    std::vector<double> all = memory.download(wanted.of_columns, squares.columns.size());
    context.ranks().sum(all);
    memory.copy(wanted.of_columns, all.data(), squares.columns.bytes());
    memory.wait();
  }
  return squares;
}

/// Only a cone that is scaled as a whole stays a cone, so each column takes the largest square in its own.
template <class ContextType>
void level_cones(ContextType& context, const TermArrays<void>& cones, double* squares) {
  const auto largest = context.allocator().template uninitialised<double>(cones.piece_count);
  double* const of_piece = largest.data();
  const ConePiece* const pieces = cones.pieces;
  context.for_each(cones.piece_count, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    double most = 0;
    for (int j = pieces[k].first; j < pieces[k].last; ++j) most = std::fmax(most, squares[j]);
    of_piece[k] = most;
  });
  context.for_each(cones.piece_count, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    double most = of_piece[k];
    for (int other = 0; other < pieces[k].piece_count; ++other)
      most = std::fmax(most, of_piece[pieces[k].first_piece + other]);
    for (int j = pieces[k].first; j < pieces[k].last; ++j) squares[j] = most;
  });
}

}  // namespace warpsolve::detail
