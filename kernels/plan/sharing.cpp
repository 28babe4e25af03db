#include "kernels/plan/sharing.hpp"

namespace warpsolve::detail {
namespace {

// A GEMM's time for a cell is about this share of the slices' time for an entry.
constexpr double sparsest_dense = 0.4;
// Building the shared form costs about as much as this many single sweeps.
constexpr std::int64_t fewest_iterations_to_share = 200;
// Each system's column pass is a launch of its own, which single sweeps hide in a graph.
constexpr double launch_seconds = 4e-6;

SharedKind kind_for(const MatrixStatistics& matrix, const PlanRequest& request) {
  if (request.kernels == Kernels::cusparse || request.forced == LayoutKind::cusparse)
    return SharedKind::cusparse;
  const double cells = static_cast<double>(matrix.rows) * static_cast<double>(matrix.cols);
  return static_cast<double>(matrix.nnz) >= sparsest_dense * cells ? SharedKind::dense : SharedKind::slices;
}

/// With no clock to ask, only clear wins: the entries must outweigh both the launches and the vectors.
int fewest_systems_untimed(const MatrixStatistics& matrix) {
  const bool clear = matrix.nnz >= 2000000 && matrix.nnz >= 5 * (matrix.rows + matrix.cols);
  return clear ? 8 : never_shared;
}

}  // namespace

SharingPlan plan_sharing(const MatrixStatistics& matrix, LayoutKind single, const PlanRequest& request,
                         bool always) {
  const SharedKind kind = kind_for(matrix, request);
  // No algorithm of cusparseSpMM repeats bit for bit.
  if (kind == SharedKind::cusparse && request.deterministic) return {kind, never_shared};
  // Pieces of long rows are numbered after the columns.
  if (std::max(matrix.rows, matrix.cols) + matrix.nnz / 2 > INT32_MAX - warp_size)
    return {kind, never_shared};
  if (always) return {kind, 2};
  // A whole resident iteration takes about as long as one launch.
  const bool resident = single == LayoutKind::resident_bitmap || single == LayoutKind::resident_rows;
  const bool brief =
      request.expected_iterations.value_or(fewest_iterations_to_share) < fewest_iterations_to_share;
  if (resident || brief) return {kind, never_shared};
  if (request.deterministic) return {kind, fewest_systems_untimed(matrix)};
  return {kind};
}

int fewest_winning_systems(double single_seconds, const std::function<double(int systems)>& shared_seconds,
                           int scalar_bytes) {
  // Covers the noise of so brief a trial.
  constexpr double margin = 1.05;
  int fewest = never_shared;
  double seconds = 0;
  for (int systems = most_systems; systems >= 2; --systems) {
    if (systems == interleaved_width(systems, scalar_bytes)) seconds = shared_seconds(systems);
    if (margin * seconds + systems * launch_seconds >= systems * single_seconds) break;
    fewest = systems;
  }
  return fewest;
}

int piece_entries(const MatrixStatistics& matrix, const DeviceFacts& device) {
  // A warp waits for the longest of its rows, so none should be far above the mean; and the GPU needs a few
  // pieces for each of its threads. Each piece's sum is written and read again, which sets the least.
  const std::int64_t mean = ceil_div(matrix.nnz, std::max<std::int64_t>(matrix.rows, 1));
  const std::int64_t spread = matrix.nnz / (2048L * device.multiprocessors);
  return static_cast<int>(std::clamp<std::int64_t>(std::min(mean, spread), 16, 128));
}

}  // namespace warpsolve::detail
