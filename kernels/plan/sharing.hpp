// Whether and how several right-hand sides share each read of a matrix on a GPU.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <optional>

#include "kernels/core/sweep.hpp"
#include "kernels/plan/plan.hpp"

namespace warpsolve::detail {

enum class SharedKind : std::uint8_t { slices, dense, cusparse };

struct SharingPlan {
  SharedKind kind = SharedKind::slices;
  std::optional<int> fewest_systems{};  ///< Empty if a timed trial is to decide.
};

/// `single` is the layout that serves one right-hand side. With `always`, speed is no concern.
SharingPlan plan_sharing(const MatrixStatistics& matrix, LayoutKind single, const PlanRequest& request,
                         bool always);

/// Interleaved vectors hold this many scalars an element: a power of two, and at least a 32-byte sector.
constexpr int interleaved_width(int systems, int scalar_bytes) {
  return std::max(static_cast<int>(std::bit_ceil(static_cast<unsigned>(systems))), 32 / scalar_bytes);
}

/// The count from which on sharing always wins, given the seconds of a single sweep and a way to time a
/// shared one. That is only tried at full widths, and only while it still wins.
int fewest_winning_systems(double single_seconds, const std::function<double(int systems)>& shared_seconds,
                           int scalar_bytes);

/// Rows of over twice this many entries are cut into pieces of about this many.
int piece_entries(const MatrixStatistics& matrix, const DeviceFacts& device);

}  // namespace warpsolve::detail
