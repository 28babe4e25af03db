// Which layouts to try for a matrix on a GPU, and why: a pure function, so it is tested without one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/operator.hpp"
#include "kernels/plan/device_facts.hpp"
#include "kernels/plan/statistics.hpp"

namespace warpsolve::detail {

enum class LayoutKind : std::uint8_t {
  resident_bitmap,
  resident_rows,
  bitmap,
  diagonals,
  panels,
  rows,
  strips,
  slabs,
  cusparse,
  scatter,
};

/// In LayoutKind's order.
inline constexpr std::array<std::string_view, 10> layout_names{
    "resident-bitmap", "resident-rows", "bitmap",   "diagonals", "panels", "rows",
    "strips",          "slabs",         "cusparse", "scatter"};

inline std::string_view to_string(LayoutKind kind) { return layout_names[static_cast<std::size_t>(kind)]; }

enum class Kernels : std::uint8_t { any, ours, cusparse };

struct PlanRequest {
  Kernels kernels = Kernels::any;
  bool deterministic = false;
  std::optional<std::int64_t> expected_iterations{};
  bool whole_matrix = true;  ///< False for one of several row blocks, or one rank's rows.
  std::optional<LayoutKind> forced{};
  Use use{};
};

struct Candidate {
  LayoutKind kind;
  std::string reason;
  /// Other ways to form each of the two products, to be timed against `kind`.
  std::vector<LayoutKind> rivals{};
};

/// Best first. The first that accepts the matrix's exact structure and fits in memory is used. A forced
/// layout that cannot hold the matrix gives none.
std::vector<Candidate> plan(const MatrixStatistics& matrix, const DeviceFacts& device,
                            const PlanRequest& request);

}  // namespace warpsolve::detail
