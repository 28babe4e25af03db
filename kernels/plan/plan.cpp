#include "kernels/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/plan/bitmap_shape.hpp"
#include "kernels/plan/bundle_shape.hpp"
#include "kernels/plan/panel_shape.hpp"
#include "kernels/plan/patch_shape.hpp"
#include "kernels/plan/prediction.hpp"
#include "kernels/plan/resident_shape.hpp"
#include "kernels/plan/strip_shape.hpp"

namespace warpsolve::detail {
namespace {

using enum LayoutKind;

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
// What a trial must repay itself within, where the caller expects no number.
constexpr std::int64_t usual_iterations = 300;

class Planner {
 public:
  Planner(const MatrixStatistics& matrix, const DeviceFacts& device, const PlanRequest& request)
      : matrix_(matrix), device_(device), request_(request) {}

  std::vector<Candidate> sweeps() {
    offer_resident();
    const auto resident = std::ssize(candidates_);
    offer_one_pass();
    if (holds_trials()) {
      offer_two_passes();
      sort_from(resident);
      if (!offer_stacked(resident)) offer_reordered();
    } else {
      const bool suits_lanes = matrix_.locality.jumps < 0.5 && matrix_.nnz < 32 * matrix_.rows;
      offer(suits_lanes && matrix_.nnz >= smallest_streamed && iterations() >= fewest_iterations_for_trials,
            {bundles, "short rows whose neighbours share cache lines, a lane to each"});
      offer(true, two_passes_untimed());
    }
    offer(std::ranges::none_of(candidates_,
                               [](const Candidate& c) { return c.kind == rows && !c.tries_each_product; }),
          {rows, "too little memory to convert the matrix"});
    offer(true, {scatter, "too little memory for anything but the CSR itself"});
    return std::move(candidates_);
  }

  std::vector<Candidate> products() {
    for (const LayoutKind kind : {bundles, rows, strips}) offer(true, rival(kind, ""));
    offer(!strip_shape(matrix_, device_).staged && matrix_.nnz >= smallest_streamed, rival(slabs, ""));
    for (const bool second : {false, true}) {
      Candidate library = rival(cusparse, "");
      library.second_algorithm = second;
      if (second) library.challenges_above *= 1.3;  // It seldom wins.
      offer(request_.kernels == Kernels::any, library);
    }
    sort_from(0);
    return std::move(candidates_);
  }

 private:
  [[nodiscard]] std::int64_t iterations() const {
    return request_.expected_iterations.value_or(usual_iterations);
  }
  [[nodiscard]] bool holds_trials() const {
    return !request_.deterministic && request_.use.adjoint && iterations() >= fewest_iterations_for_trials;
  }

  void offer(bool suits, Candidate candidate) {
    if (suits && can_hold(candidate.kind, matrix_, device_, request_))
      candidates_.push_back(std::move(candidate));
  }
  void sort_from(std::int64_t first) {
    std::ranges::sort(candidates_.begin() + first, candidates_.end(), {},
                      [](const Candidate& c) { return std::tuple(c.seconds, c.kind, c.second_algorithm); });
  }

  /// It challenges a leader over which it might save more than it costs to build.
  [[nodiscard]] Candidate rival(LayoutKind kind, std::string reason, Prediction predicted) const {
    const double cost =
        holds_trials() ? predicted.building_seconds / static_cast<double>(iterations()) : infinity;
    return {kind, std::move(reason), predicted.seconds, predicted.seconds + cost};
  }
  [[nodiscard]] Candidate rival(LayoutKind kind, std::string reason) const {
    return rival(kind, std::move(reason), predict(kind, matrix_, device_));
  }

  [[nodiscard]] double percent_full() const {
    return 100 * static_cast<double>(matrix_.nnz) /
           static_cast<double>(std::max<std::int64_t>(matrix_.rows * matrix_.cols, 1));
  }

  void offer_resident() {
    offer(tile_fill(matrix_) >= sparsest_resident_bitmap,
          {resident_bitmap,
           fmt::format("{:.0f}% dense, and small enough to stay on the chip", percent_full())});
    offer(true, {resident_rows, "small enough to stay on the chip with its adjoint",
                 predict(resident_rows, matrix_, device_).seconds});
  }

  void offer_one_pass() {
    const double sure_fill =
        matrix_.cols > bitmap_warps * tile_columns ? sparsest_wide_bitmap : sparsest_bitmap;
    if (tile_fill(matrix_) >= (holds_trials() ? sure_fill / 2 : sure_fill)) {
      offer(true, rival(bitmap,
                        fmt::format("{:.0f}% dense, so read once with a bit for an index", percent_full())));
    }
    offer(is_lean(matrix_.diagonals * matrix_.rows * matrix_.scalar_bytes, matrix_),
          rival(diagonals, fmt::format("{} diagonals, so no indices", matrix_.diagonals)));
    offer(holds_trials() ||
              (matrix_.locality.columns <= 0.15 && matrix_.nnz < 8 * matrix_.rows && request_.use.adjoint),
          rival(patches, "short rows that share columns, so read once with 16-bit indices"));
    offer(matrix_.nnz >= smallest_streamed && request_.use.adjoint,
          rival(panels, "nearby rows share columns, so read once with 16-bit indices"));
    offer(holds_trials(),
          rival(bundles_scatter, "nearby rows lie in nearby columns, so read once with atomics"));
  }

  void offer_two_passes() {
    const Candidate best = Planner(matrix_, device_, request_).products().front();
    const Prediction each = predict(best.kind, matrix_, device_);
    // The adjoint is not yet known, but crowded columns are its long rows.
    const double both = matrix_.locality.crowding > 0.02 ? 2.4 : 2;
    Candidate pair =
        rival(rows, "the fastest in a trial of each product",
              {both * each.seconds, 2 * each.building_seconds + transposing_seconds(matrix_, device_)});
    pair.tries_each_product = true;
    offer(true, pair);
  }

  /// It goes first, and the same layouts for the whole matrix then challenge only a poor result.
  bool offer_stacked(std::int64_t first) {
    const std::int64_t ends = matrix_.head_rows + matrix_.tail_rows;
    const bool differs = 2 * matrix_.nnz >= 3 * longest_penalty_row * (matrix_.rows - ends);
    // The ends take a launch of their own, which a small matrix repays only if its other rows are long.
    const bool repays =
        matrix_.nnz >= (matrix_.nnz >= 32 * (matrix_.rows - ends) ? 1 : 4) * smallest_streamed;
    if (request_.inside || 8 * ends < matrix_.rows || !differs || !repays) return false;
    for (Candidate& whole : std::span(candidates_).subspan(first)) whole.challenges_above *= 1.5;
    candidates_.insert(candidates_.begin() + first, {stacked, "", candidates_[first].seconds});
    return true;
  }

  /// Only where the gathers, rather than the bytes, set the pace.
  void offer_reordered() {
    if (request_.inside == reordered || matrix_.nnz < smallest_streamed) return;
    MatrixStatistics local = matrix_;
    local.locality = {};
    Prediction hoped = predict_permutation(matrix_, device_);
    const double gathering =
        2 * (predict(bundles, matrix_, device_).seconds - predict(bundles, local, device_).seconds);
    const bool may_repay = gathering > hoped.seconds / 2;
    hoped.seconds += can_hold(panels, local, device_, request_)
                         ? predict(panels, local, device_).seconds
                         : 2 * predict(bundles, local, device_).seconds;
    offer(may_repay, rival(reordered, "", hoped));
  }

  [[nodiscard]] Candidate two_passes_untimed() const {
    // Lanes suit the mean row, so a much longer one keeps the whole grid waiting.
    const bool uneven =
        matrix_.longest_row > 16 * ceil_div(matrix_.nnz, std::max<std::int64_t>(matrix_.rows, 1));
    if (uneven || matrix_.locality.crowding > 0)
      return {strips, "uneven rows or columns, dealt out in equal chunks"};
    if (matrix_.nnz < smallest_streamed) return {rows, "a small matrix, stored with its adjoint"};
    if (iterations() < fewest_iterations_for_trials)
      return {rows, "too few iterations to repay converting the matrix"};
    if (strip_shape(matrix_, device_).staged) return {strips, "x in shared memory, with 16-bit columns"};
    if (matrix_.nnz >= 16 * matrix_.rows)
      return {strips, "columns may be uneven, so dealt out in equal chunks"};
    return {rows, "short, even rows, stored with their adjoint"};
  }

  const MatrixStatistics& matrix_;
  const DeviceFacts& device_;
  const PlanRequest& request_;
  std::vector<Candidate> candidates_;
};

}  // namespace

bool can_hold(LayoutKind kind, const MatrixStatistics& matrix, const DeviceFacts& device,
              const PlanRequest& request) {
  // Only the matrix that a method sweeps can be in its persistent kernel.
  const bool may_reside = request.whole_matrix && request.use.adjoint;
  switch (kind) {
    case resident_bitmap:
      return may_reside && resident_bitmap_shape(matrix, device) && bitmap_shape(matrix, device);
    case resident_rows:
      return may_reside && may_reside_as_rows(matrix, device);
    case bitmap:
      return bitmap_shape(matrix, device).has_value();
    case diagonals:
      return matrix.diagonals > 0;
    case panels:
      return !request.deterministic && matrix.nnz > 0 &&
             matrix.longest_row <= longest_panel_row(matrix.scalar_bytes);
    case patches:
      return !request.deterministic && matrix.nnz > 0 && matrix.longest_row <= longest_patch_row;
    case bundles_scatter:
      return !request.deterministic && matrix.nnz > 0 && matrix.longest_row <= longest_piece;
    case bundles:
      // A row in pieces goes to whichever warp comes last, which changes the order of the sum |t|^2.
      return matrix.nnz > 0 && (!request.deterministic || matrix.longest_row <= shortest_piece);
    case strips:
      return matrix.nnz > 0;
    case slabs:
    case stacked:
    case reordered:
      return !request.deterministic && matrix.nnz > 0;
    case scatter:
      return !request.deterministic;
    case rows:
    case cusparse:
      break;
  }
  return true;
}

std::vector<Candidate> plan(const MatrixStatistics& matrix, const DeviceFacts& device,
                            const PlanRequest& request) {
  if (request.forced) {
    if (!can_hold(*request.forced, matrix, device, request)) return {};
    return {{*request.forced, "as asked"}};
  }
  if (request.kernels == Kernels::cusparse) return {{cusparse, "the matrix and its adjoint, preprocessed"}};
  return Planner(matrix, device, request).sweeps();
}

std::vector<Candidate> plan_product(const Candidate& pair, const MatrixStatistics& matrix,
                                    const DeviceFacts& device, const PlanRequest& request) {
  if (pair.tries_each_product) return Planner(matrix, device, request).products();
  if (pair.kind != cusparse) return {{pair.kind}};
  const Candidate second{.kind = cusparse, .challenges_above = 0, .second_algorithm = true};
  return request.deterministic ? std::vector{second} : std::vector{Candidate{cusparse}, second};
}

}  // namespace warpsolve::detail
