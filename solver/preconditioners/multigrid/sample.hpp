// What a few thousand rows show of the whole matrix: its nodes, its units, and whether it has the smooth
// error that multigrid is for.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/core/random.hpp"
#include "solver/preconditioners/multigrid/grid.hpp"

namespace warpsolve::detail::multigrid {

/// A near-null vector is sought among |diagonal|^-(k / 2) for k below this: the constant as the matrix is
/// given, and the constant once it is scaled on both sides, or on one.
inline constexpr int diagonal_powers = 3;

struct Fit {
  int power = 0;  ///< The best k.
  double defect = 0;
  bool is_rough = false;  ///< Many rows are far from dominant in its units.
};

struct Character {
  int node_size = 1;
  Fit right{};  ///< For A, and for its adjoint.
  Fit left{};
  bool has_phases = false;  ///< That vector is near-null only if each element takes a sign of its own.
  double smooth_share = 0;  ///< Of the rows, those that all but annihilate it.
  double defect = 0;        ///< How far they are from that, on average.
  bool has_hubs = false;    ///< Many entries are in rows far longer than the mean.

  [[nodiscard]] bool is_mostly_smooth() const { return smooth_share >= 0.5; }
};

namespace sample {

inline constexpr int rows = 2048;
inline constexpr int most_read = 256;  ///< Of one row's entries.

WARPSOLVE_HD int place(std::int64_t k, int count) {
  return static_cast<int>(count <= rows ? k % count : scramble(k + 1) % count);
}

/// Of the set of nodes that a row is coupled to.
template <class T>
WARPSOLVE_HD std::uint64_t signature(const CsrPointers<T>& a, int row, int node_size) {
  std::uint64_t sum = 0;
  for (int k = a.offsets[row], last = -1; k < a.offsets[row + 1] && k - a.offsets[row] < 2 * most_read; ++k) {
    const int node = a.columns[k] / node_size;
    if (node != last) sum += scramble(node + 1);
    last = node;
  }
  return sum;
}

/// The largest size for which nearly every node's rows are coupled to the same nodes, but not to all of them.
template <class ContextType, class T>
int detect_node_size(ContextType& context, const CsrPointers<T>& a, int largest_node) {
  constexpr int nodes = 256;
  const auto agreements = context.allocator().template zeroed<int>(nodes * (largest_node + 1));
  context.for_each(agreements.size(), [a, to = agreements.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    const auto size = static_cast<int>(k / nodes);
    if (size < 2 || a.rows % size != 0) return;
    const int first = size * static_cast<int>(scramble(k) % (a.rows / size));
    const int length = a.offsets[first + 1] - a.offsets[first];
    const std::uint64_t own = signature(a, first, size);
    bool agree = length < a.rows;
    for (int row = first + 1; row < first + size && agree; ++row) agree = signature(a, row, size) == own;
    // A row that fixes its unknown has no say.
    to[k] = length <= 1 ? 0 : (agree ? 1 : -3);
  });
  const std::vector<int> votes = context.allocator().download(agreements.data(), agreements.size());
  for (int size = largest_node; size > 1; --size) {
    int total = 0;
    for (int k = 0; k < nodes; ++k) total += votes[size * nodes + k];
    if (total > 0) return size;
  }
  return 1;
}

/// The matrix as it is, its adjoint, and the comparison matrix, whose couplings are all negative.
enum Side : std::uint8_t { right, left, comparison, sides };

struct RowFacts {
  /// |A v| over |A| |v| for each of the powers' vectors, negative where the couplings outweigh the diagonal.
  std::array<std::array<double, diagonal_powers>, sides> defects{};
  bool is_coupled = false;
  int length_at_entry = 0;  ///< Of another row, which is drawn by its entries.
};

template <class T, class Wide>
WARPSOLVE_HD RowFacts examine(const CsrPointers<T>& a, const Wide* diagonal, double scale, int row,
                              int node_size, bool hermitian) {
  RowFacts facts;
  const double own = modulus(diagonal[row]);
  if (own == 0 || a.offsets[row + 1] - a.offsets[row] > most_read) return facts;
  std::array<std::array<Wide, diagonal_powers>, sides> sums{};
  std::array<std::array<double, diagonal_powers>, sides> sizes{};
  const auto turned = [&](int i, T value) {
    return times(conjugate(phase_of(diagonal[i])), (scale / own) * convert<Wide>(value));
  };
  for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
    const int j = a.columns[k];
    const double other = modulus(diagonal[j]);
    if (other == 0 || (j - row) % node_size != 0) continue;
    const Wide entry = turned(row, a.values[k]);
    const std::array<Wide, sides> entries{entry, hermitian ? entry : turned(j, a.at(j, row)),
                                          make_scalar<Wide>(j == row ? 1 : -modulus(entry), 0)};
    double factor = 1;
    for (int power = 0; power < diagonal_powers; ++power, factor *= std::sqrt(own / other)) {
      for (int side = 0; side < sides; ++side) {
        sums[side][power] += factor * entries[side];
        sizes[side][power] += factor * modulus(entries[side]);
      }
    }
  }
  facts.is_coupled = sizes[right][0] > 1 + 1e-6;
  for (int side = 0; side < sides; ++side) {
    for (int power = 0; power < diagonal_powers; ++power) {
      facts.defects[side][power] =
          std::copysign(modulus(sums[side][power]), real_part(sums[side][power])) / sizes[side][power];
    }
  }
  return facts;
}

/// The matrix's own units stand unless others are clearly better.
inline Fit best_fit(const std::vector<RowFacts>& coupled, Side side, int powers) {
  std::array<double, diagonal_powers> totals{};
  for (const RowFacts& row : coupled) {
    for (int power = 0; power < powers; ++power)
      totals.at(power) += std::fabs(row.defects.at(side).at(power));
  }
  totals[0] /= 2;
  const double* const best = std::min_element(totals.data(), totals.data() + powers);
  const auto power = static_cast<int>(best - totals.data());
  double shortfall = 0;
  for (const RowFacts& row : coupled) shortfall += std::fmax(0.0, -row.defects.at(side).at(power));
  return {power, *best, shortfall > 0.005 * static_cast<double>(coupled.size())};
}

}  // namespace sample

template <class ContextType, class T, class Wide>
Character character_with_nodes(ContextType& context, const CsrPointers<T>& a, const Wide* diagonal,
                               double scale, int node_size, bool hermitian) {
  // A wave has this defect at 22 points to its length, and a shifted Laplacian at a condition number of 100.
  constexpr double smooth_defect = 0.01;
  Character found{.node_size = node_size};
  const auto facts =
      context.allocator().template uninitialised<sample::RowFacts>(std::min(a.rows, sample::rows));
  context.for_each(facts.size(),
                   [=, size = found.node_size, to = facts.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
                     to[k] = sample::examine(a, diagonal, scale, sample::place(k, a.rows), size, hermitian);
                     const auto entry = static_cast<int>(scramble(k + 1) % a.nnz);
                     const int row = search(0, a.rows, [&](int i) { return a.offsets[i + 1] > entry; });
                     to[k].length_at_entry = a.offsets[row + 1] - a.offsets[row];
                   });
  std::vector<sample::RowFacts> rows = context.allocator().download(facts.data(), facts.size());
  const auto count = static_cast<double>(rows.size());
  double length = 0;
  for (const sample::RowFacts& row : rows) length += row.length_at_entry / count;
  found.has_hubs = length > 3.0 * a.nnz / a.rows;

  std::erase_if(rows, [](const sample::RowFacts& row) { return !row.is_coupled; });
  // A Hermitian matrix is scaled alike on both sides.
  const int powers = hermitian ? 2 : diagonal_powers;
  const Fit as_given = sample::best_fit(rows, sample::right, powers);
  const Fit with_phases = sample::best_fit(rows, sample::comparison, powers);
  found.has_phases = hermitian && found.node_size == 1 && 2 * with_phases.defect < as_given.defect;
  found.right = found.has_phases ? with_phases : as_given;
  found.left = hermitian ? found.right : sample::best_fit(rows, sample::left, powers);
  // The comparison matrix says nothing of a node's unknowns.
  if (node_size > 1) found.right.is_rough = found.left.is_rough = false;
  const sample::Side side = found.has_phases ? sample::comparison : sample::right;
  for (const sample::RowFacts& row : rows) {
    const double defect = std::fmin(std::fabs(row.defects.at(side).at(found.right.power)),
                                    std::fabs(row.defects[sample::left].at(found.left.power)));
    found.defect += defect / count;
    found.smooth_share += defect <= smooth_defect ? 1 / count : 0;
  }
  return found;
}

/// `diagonal` is that of `scale` A. A node size of 0 is detected.
template <class ContextType, class T, class Wide>
Character character_of(ContextType& context, const CsrPointers<T>& a, const Wide* diagonal, double scale,
                       int node_size, int largest_node, bool hermitian) {
  if (a.nnz == 0) return {.node_size = std::max(node_size, 1)};
  const auto with_nodes = [&](int size) {
    return character_with_nodes(context, a, diagonal, scale, size, hermitian);
  };
  const Character nodal =
      with_nodes(node_size > 0 ? node_size : sample::detect_node_size(context, a, largest_node));
  if (node_size > 0 || nodal.node_size == 1 || nodal.is_mostly_smooth()) return nodal;
  // A wide stencil on one field has the pattern of nodes too.
  const Character scalar = with_nodes(1);
  return 2 * scalar.defect < nodal.defect ? scalar : nodal;
}

}  // namespace warpsolve::detail::multigrid
