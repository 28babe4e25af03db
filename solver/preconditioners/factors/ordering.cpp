#include "solver/preconditioners/factors/ordering.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <algorithm>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail::factors {
namespace {

using Places = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;
using Marks = Eigen::SparseMatrix<char>;

/// Each entry of the factor's row k is on a path from one of the matrix's to k, in the elimination tree.
/// Column k of `upper` has those entries.
void count_fill(const Marks& upper, Ordering& ordering) {
  const auto size = static_cast<int>(upper.cols());
  std::vector<int> parent(size, -1);
  std::vector<int> seen_by(size, -1);
  std::vector<int> lengths(size, 1);
  ordering.entries = size;
  for (int k = 0; k < size && ordering.entries <= most_factor_entries; ++k) {
    for (Marks::InnerIterator entry(upper, k); entry; ++entry) {
      for (int j = entry.index(); j < k && seen_by[j] != k; j = parent[j]) {
        if (parent[j] < 0) parent[j] = k;
        seen_by[j] = k;
        ++lengths[j];
        ++ordering.entries;
      }
    }
  }
  for (const double length : lengths) ordering.squares += length * length;
  if (ordering.entries > most_factor_entries) ordering.entries = ordering.squares = infinity;
}

}  // namespace

Ordering order(Pattern pattern, bool allows_pivoting) {
  const int size = pattern.size();
  // As a pivot, such a row would alone fill in more than is ever affordable.
  constexpr int longest_row = 7000;
  for (int i = 0; i < size && allows_pivoting; ++i) {
    if (pattern.offsets[i + 1] - pattern.offsets[i] > longest_row)
      return {std::move(pattern), true, {}, infinity, infinity};
  }
  std::vector<Eigen::Triplet<char>> entries;
  entries.reserve(pattern.columns.size() + size);
  for (int i = 0; i < size; ++i) {
    // Eigen takes a column with no diagonal entry for a dense one.
    if (!allows_pivoting) entries.emplace_back(i, i);
    for (int k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k)
      entries.emplace_back(i, pattern.columns[k]);
  }
  Marks marks(size, size);
  marks.setFromTriplets(entries.begin(), entries.end());
  Places places;
  if (allows_pivoting) {
    Eigen::COLAMDOrdering<int>()(marks, places);
  } else {
    Eigen::AMDOrdering<int>()(marks, places);
    places = Places(places.inverse());
  }
  const std::vector<int> place(places.indices().begin(), places.indices().end());

  // A row joins all its columns in A^H A, which fills in just as if it joined each to the first.
  std::vector<int> first = place;
  if (allows_pivoting) {
    std::ranges::fill(first, size);
    for (const auto& entry : entries) first[entry.row()] = std::min(first[entry.row()], place[entry.col()]);
  }
  for (auto& entry : entries) {
    const auto [before, after] = std::minmax(first[entry.row()], place[entry.col()]);
    entry = {before, after};
  }
  marks.setFromTriplets(entries.begin(), entries.end());
  Ordering ordering{std::move(pattern), allows_pivoting, place};
  count_fill(marks, ordering);
  return ordering;
}

}  // namespace warpsolve::detail::factors
