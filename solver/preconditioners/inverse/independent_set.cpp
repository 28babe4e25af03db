#include "solver/preconditioners/inverse/independent_set.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace warpsolve::detail::inverse {

std::vector<std::uint8_t> search_independent_set(const factors::Pattern& pattern,
                                                 const std::vector<int>& starts) {
  const auto size_and_row = [&](int i) { return std::pair(pattern.offsets[i + 1] - pattern.offsets[i], i); };
  std::vector<int> roots;
  for (int i = 0; i < pattern.size(); ++i) {
    if (starts[i] == i) roots.push_back(i);
  }
  std::ranges::sort(roots, std::greater(), size_and_row);
  std::vector<std::uint8_t> is_left(pattern.size());
  std::vector<bool> is_seen(pattern.size());
  std::vector<int> level;
  std::vector<int> next;
  for (const int root : roots) {
    if (is_seen[root]) continue;
    is_seen[root] = true;
    is_left[root] = 1;
    for (level.assign(1, root); !level.empty(); level.swap(next)) {
      std::ranges::sort(level, {}, size_and_row);
      next.clear();
      for (const int i : level) {
        for (int k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
          const int j = starts[pattern.columns[k]];
          if (is_left[i] == 0 && j != i) is_left[j] = 1;
          if (!is_seen[j]) next.push_back(j);
          is_seen[j] = true;
        }
      }
    }
  }
  for (int i = 0; i < pattern.size(); ++i) is_left[i] = is_left[starts[i]];
  return is_left;
}

}  // namespace warpsolve::detail::inverse
