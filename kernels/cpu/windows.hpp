// Where the tasks of a one-pass sweep add up their shares of g, without locks and in a fixed order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace warpsolve::detail::cpu {

/// The columns from `begin` up to `end`.
struct ColumnSpan {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  void include(ColumnSpan other) {
    if (other.empty()) return;
    *this = empty() ? other : ColumnSpan{std::min(begin, other.begin), std::max(end, other.end)};
  }
};

/// The columns that one task zeroes and adds to.
struct Window {
  ColumnSpan columns{};
  bool in_place = false;  ///< In g itself, rather than in a private copy.
};

/// Gives each task a window that covers its span. Those in place are disjoint and together cover g.
std::vector<Window> assign_windows(const std::vector<ColumnSpan>& spans, std::int64_t cols);

/// The length of the private copies together.
std::int64_t private_columns(const std::vector<Window>& windows);

}  // namespace warpsolve::detail::cpu
