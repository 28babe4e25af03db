// An assignment problem on the entries' logarithms, solved by shortest augmenting paths, whose dual variables
// are the scaling: Duff and Koster, "On algorithms for permuting large entries to the diagonal of a sparse
// matrix".
#include "solver/preconditioners/factors/matching.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail::factors {
namespace {

constexpr int unmatched = -1;

class Assignment {
 public:
  Assignment(const Pattern& pattern, const std::vector<double>& magnitudes)
      : a_(pattern),
        of_rows_(a_.size(), infinity),
        of_columns_(a_.size(), infinity),
        column_of_(a_.size(), unmatched),
        row_of_(a_.size(), unmatched),
        distances_(a_.size(), infinity),
        reached_from_(a_.size()) {
    costs_.reserve(magnitudes.size());
    for (const double magnitude : magnitudes) costs_.push_back(-std::log(magnitude));
    for_each_entry([&](int i, int k) { of_rows_[i] = std::min(of_rows_[i], costs_[k]); });
    std::ranges::replace(of_rows_, infinity, 0.0);
    for_each_entry([&](int i, int k) {
      of_columns_[a_.columns[k]] = std::min(of_columns_[a_.columns[k]], costs_[k] - of_rows_[i]);
    });
    std::ranges::replace(of_columns_, infinity, 0.0);
  }

  Matching solve() {
    const std::array first_duals{of_rows_, of_columns_};
    for (const bool diagonal_only : {true, false}) {
      for_each_entry([&](int i, int k) {
        const int j = a_.columns[k];
        const bool is_free = column_of_[i] == unmatched && row_of_[j] == unmatched;
        if (is_free && slack(i, k) <= 0 && (j == i || !diagonal_only)) row_of_[column_of_[i] = j] = i;
      });
    }
    // A few patterns would take quadratic time, and then keep the pivots that they have.
    const std::int64_t most_work = 200 * std::ssize(costs_) + 10000000;
    for (int i = 0; i < a_.size() && work_ < most_work; ++i) {
      if (column_of_[i] == unmatched) augment_from(i);
    }
    for (int i = 0, j = 0; i < a_.size(); ++i) {
      while (column_of_[i] == unmatched && row_of_[j] != unmatched) ++j;
      if (column_of_[i] == unmatched) column_of_[i] = j++;
    }
    // Along a chain, the duals can grow past any range.
    const auto is_far = [](double dual) { return std::abs(dual) > 600; };
    const bool overflows = std::ranges::any_of(of_rows_, is_far) || std::ranges::any_of(of_columns_, is_far);
    Matching found{std::move(column_of_), overflows ? first_duals[0] : of_rows_,
                   overflows ? first_duals[1] : of_columns_};
    for (std::vector<double>* side : {&found.row_factors, &found.column_factors})
      std::ranges::transform(*side, side->begin(), [](double dual) { return std::exp(dual); });
    return found;
  }

 private:
  void for_each_entry(const auto& visit) const {
    for (int i = 0; i < a_.size(); ++i) {
      for (int k = a_.offsets[i]; k < a_.offsets[i + 1]; ++k) visit(i, k);
    }
  }

  [[nodiscard]] double slack(int i, int k) const {
    return std::max(0.0, costs_[k] - of_rows_[i] - of_columns_[a_.columns[k]]);
  }

  /// Dijkstra's search for the nearest free column.
  void augment_from(int start) {
    std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> queue;
    std::vector<int> reached;
    int end = unmatched;
    double shortest = infinity;
    const auto scan = [&](int i, double distance) {
      for (int k = a_.offsets[i]; k < a_.offsets[i + 1]; ++k, ++work_) {
        const int j = a_.columns[k];
        const double further = distance + slack(i, k);
        if (further >= std::min(distances_[j], shortest)) continue;
        if (distances_[j] == infinity) reached.push_back(j);
        distances_[j] = further;
        reached_from_[j] = i;
        if (row_of_[j] == unmatched) {
          end = j;
          shortest = further;
        } else {
          queue.emplace(further, j);
        }
      }
    };
    scan(start, 0);
    while (!queue.empty() && queue.top().first < shortest) {
      const auto [distance, j] = queue.top();
      queue.pop();
      if (distance == distances_[j]) scan(row_of_[j], distance);
    }
    if (end != unmatched) of_rows_[start] += shortest;
    for (const int j : reached) {
      const double gain = shortest - std::exchange(distances_[j], infinity);
      if (end == unmatched || gain <= 0) continue;
      of_columns_[j] -= gain;
      of_rows_[row_of_[j]] += gain;
    }
    for (int j = end; j != unmatched;) {
      const int i = row_of_[j] = reached_from_[j];
      j = std::exchange(column_of_[i], j);
    }
  }

  const Pattern& a_;
  std::vector<double> costs_;
  std::vector<double> of_rows_;  ///< The duals.
  std::vector<double> of_columns_;
  std::vector<int> column_of_;
  std::vector<int> row_of_;
  std::vector<double> distances_;
  std::vector<int> reached_from_;
  std::int64_t work_ = 0;
};

}  // namespace

Matching heaviest_matching(const Pattern& pattern, const std::vector<double>& magnitudes) {
  return Assignment(pattern, magnitudes).solve();
}

}  // namespace warpsolve::detail::factors
