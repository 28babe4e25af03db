#include "kernels/cpu/windows.hpp"

namespace warpsolve::detail::cpu {

std::vector<Window> assign_windows(const std::vector<ColumnSpan>& spans, std::int64_t cols) {
  std::vector<Window> windows;
  std::size_t last_in_place = 0;
  std::int64_t covered = 0;
  for (const ColumnSpan span : spans) {
    if (windows.empty() || span.begin >= covered) {
      last_in_place = windows.size();
      windows.push_back({{covered, span.end}, true});
      covered = span.end;
    } else {
      windows.push_back({span, false});
    }
  }
  windows.at(last_in_place).columns.end = cols;
  return windows;
}

std::int64_t private_columns(const std::vector<Window>& windows) {
  std::int64_t count = 0;
  for (const Window& window : windows) count += window.in_place ? 0 : window.columns.size();
  return count;
}

}  // namespace warpsolve::detail::cpu
