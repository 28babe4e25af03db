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

/// A task's run of blocks of rows, and the columns that it zeroes and adds to.
struct Share {
  std::int64_t first = 0;
  std::int64_t split = 0;  ///< The blocks before this one reach into the columns that earlier tasks own.
  std::int64_t last = 0;
  ColumnSpan copied{};  ///< Covers the blocks before `split`, which add to a private copy.
  ColumnSpan owned{};   ///< Covers the rest, which add to g itself.
};

/// `spans` has each block's columns, and task k the blocks from bounds[k] up to bounds[k + 1]. Each column of
/// g gets exactly one owner. In a band, only the seams between tasks are copied.
std::vector<Share> assign_windows(const std::vector<ColumnSpan>& spans,
                                  const std::vector<std::int64_t>& bounds, std::int64_t cols);

}  // namespace warpsolve::detail::cpu
