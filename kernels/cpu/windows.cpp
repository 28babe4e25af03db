#include "kernels/cpu/windows.hpp"

namespace warpsolve::detail::cpu {

std::vector<Share> assign_windows(const std::vector<ColumnSpan>& spans,
                                  const std::vector<std::int64_t>& bounds, std::int64_t cols) {
  std::vector<Share> shares;
  std::int64_t taken = 0;
  for (std::size_t task = 0; task + 1 < bounds.size(); ++task) {
    Share share{
        .first = bounds[task], .split = bounds[task + 1], .last = bounds[task + 1], .owned = {taken, taken}};
    for (; share.split > share.first; --share.split) {
      const ColumnSpan span = spans[share.split - 1];
      if (span.empty()) continue;
      if (span.begin < taken) break;
      share.owned.end = std::max(share.owned.end, span.end);
    }
    for (std::int64_t k = share.first; k < share.split; ++k) share.copied.include(spans[k]);
    taken = share.owned.end;
    shares.push_back(share);
  }
  shares.back().owned.end = cols;
  return shares;
}

}  // namespace warpsolve::detail::cpu
