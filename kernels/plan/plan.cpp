#include "kernels/plan/plan.hpp"

#include <fmt/format.h>

#include "kernels/plan/bitmap_shape.hpp"
#include "kernels/plan/panel_shape.hpp"
#include "kernels/plan/resident_shape.hpp"
#include "kernels/plan/strip_shape.hpp"

namespace warpsolve::detail {
namespace {

// The bitmap kernel's time follows the cells, and a two-pass kernel's the entries: they meet about here.
constexpr double sparsest_bitmap = 0.2;
// Where a row spans several blocks, their exchange doubles the time for a cell.
constexpr double sparsest_wide_bitmap = 0.4;
// On the chip, empty cells cost next to nothing beside the exchanges; the masks' memory sets this bound.
constexpr double sparsest_resident_bitmap = 0.05;
// Below this size launches and latency set the pace, and no layout's saving in bytes shows.
constexpr std::int64_t smallest_streamed = 1000000;
// Building and timing rivals costs some twenty sweeps, and wins a third of each.
constexpr std::int64_t fewest_iterations_for_trials = 100;

bool can_hold(LayoutKind kind, const MatrixStatistics& matrix, const DeviceFacts& device,
              const PlanRequest& request) {
  // Only the matrix that a method sweeps can be in its persistent kernel.
  const bool may_reside = request.whole_matrix && request.use.adjoint;
  switch (kind) {
    case LayoutKind::resident_bitmap:
      return may_reside && resident_bitmap_shape(matrix, device) && bitmap_shape(matrix, device);
    case LayoutKind::resident_rows:
      return may_reside && may_reside_as_rows(matrix, device);
    case LayoutKind::bitmap:
      return bitmap_shape(matrix, device).has_value();
    case LayoutKind::diagonals:
      return matrix.diagonals > 0;
    case LayoutKind::panels:
      return !request.deterministic && matrix.nnz > 0 &&
             matrix.longest_row <= longest_panel_row(matrix.scalar_bytes);
    case LayoutKind::strips:
      return matrix.nnz > 0;
    case LayoutKind::slabs:
      return !request.deterministic && matrix.nnz > 0;
    case LayoutKind::scatter:
      return !request.deterministic;
    case LayoutKind::rows:
    case LayoutKind::cusparse:
      break;
  }
  return true;
}

Candidate two_pass(const MatrixStatistics& matrix, const DeviceFacts& device, const PlanRequest& request) {
  const bool long_run =
      request.expected_iterations.value_or(fewest_iterations_for_trials) >= fewest_iterations_for_trials;
  // Lanes suit the mean row, so a much longer one keeps the whole grid waiting.
  const bool uneven = matrix.longest_row > 16 * ceil_div(matrix.nnz, std::max<std::int64_t>(matrix.rows, 1));
  if (matrix.nnz < smallest_streamed && !uneven)
    return {LayoutKind::rows, "a small matrix, stored with its adjoint"};
  if (!long_run && !uneven) return {LayoutKind::rows, "too few iterations to repay converting the matrix"};
  if (long_run && !request.deterministic) {
    Candidate timed{LayoutKind::rows, "the fastest in a trial of each product", {LayoutKind::strips}};
    if (!strip_shape(matrix, device).staged) timed.rivals.push_back(LayoutKind::slabs);
    if (request.kernels == Kernels::any) timed.rivals.push_back(LayoutKind::cusparse);
    return timed;
  }
  if (uneven) return {LayoutKind::strips, "uneven rows, dealt out in equal chunks"};
  if (strip_shape(matrix, device).staged)
    return {LayoutKind::strips, "x in shared memory, with 16-bit columns"};
  if (matrix.nnz >= 16 * matrix.rows)
    return {LayoutKind::strips, "columns may be uneven, so dealt out in equal chunks"};
  return {LayoutKind::rows, "short, even rows, stored with their adjoint"};
}

}  // namespace

std::vector<Candidate> plan(const MatrixStatistics& matrix, const DeviceFacts& device,
                            const PlanRequest& request) {
  std::vector<Candidate> candidates;
  const auto offer = [&](bool suits, Candidate candidate) {
    if (suits && can_hold(candidate.kind, matrix, device, request))
      candidates.push_back(std::move(candidate));
  };
  if (request.forced) {
    offer(true, {*request.forced, "as asked"});
    return candidates;
  }
  if (request.kernels == Kernels::cusparse)
    return {{LayoutKind::cusparse, "the matrix and its adjoint, preprocessed"}};

  const double fill = tile_fill(matrix);
  const double percent = 100 * static_cast<double>(matrix.nnz) /
                         static_cast<double>(std::max<std::int64_t>(matrix.rows * matrix.cols, 1));
  offer(fill >= sparsest_resident_bitmap,
        {LayoutKind::resident_bitmap,
         fmt::format("{:.0f}% dense, and small enough to stay on the chip", percent)});
  offer(true, {LayoutKind::resident_rows, "small enough to stay on the chip with its adjoint"});
  const bool wide = matrix.cols > bitmap_warps * tile_columns;
  offer(fill >= (wide ? sparsest_wide_bitmap : sparsest_bitmap),
        {LayoutKind::bitmap, fmt::format("{:.0f}% dense, so read once with a bit for an index", percent)});
  offer(is_lean(matrix.diagonals * matrix.rows * matrix.scalar_bytes, matrix),
        {LayoutKind::diagonals, fmt::format("{} diagonals, so no indices", matrix.diagonals)});
  offer(matrix.nnz >= smallest_streamed && request.use.adjoint,
        {LayoutKind::panels, "nearby rows share columns, so read once with 16-bit indices"});
  const Candidate general = two_pass(matrix, device, request);
  offer(true, general);
  offer(general.kind != LayoutKind::rows, {LayoutKind::rows, "too little memory to convert the matrix"});
  offer(true, {LayoutKind::scatter, "too little memory for anything but the CSR itself"});
  return candidates;
}

}  // namespace warpsolve::detail
