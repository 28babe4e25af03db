#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpsolve::detail {

enum class LayoutKind : std::uint8_t {
  resident_bitmap,
  resident_rows,
  bitmap,
  diagonals,
  panels,
  patches,
  bundles_scatter,
  bundles,
  rows,
  strips,
  slabs,
  cusparse,
  scatter,
  stacked,
  reordered,
};

/// In LayoutKind's order.
inline constexpr std::array<std::string_view, 15> layout_names{
    "resident-bitmap", "resident-rows",   "bitmap",  "diagonals", "panels",
    "patches",         "bundles-scatter", "bundles", "rows",      "strips",
    "slabs",           "cusparse",        "scatter", "stacked",   "reordered"};

inline std::string_view to_string(LayoutKind kind) { return layout_names[static_cast<std::size_t>(kind)]; }

}  // namespace warpsolve::detail
