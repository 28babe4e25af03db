#include "kernels/plan/prediction.hpp"

#include <algorithm>

#include "kernels/plan/bitmap_shape.hpp"
#include "kernels/plan/bundle_shape.hpp"
#include "kernels/plan/strip_shape.hpp"

namespace warpsolve::detail {
namespace {

constexpr double launch_seconds = 2e-6;
/// A builder's launches, allocations and waits, and its trial.
constexpr double least_building_seconds = 3e-4;

// Seconds of one multiprocessor.
constexpr double per_sector = 0.9e-9;  // Gathered from L2.
constexpr double per_line = 0.5e-9;    // Gathered from L1.
constexpr double per_atomic = 2.2e-9;  // That shares no sector.
constexpr double per_poll = 1.2e-9;    // Of up to 8 bytes.
constexpr double per_entry = 0.25e-9;
constexpr double per_panel_entry = 0.42e-9;  // Of 8 bytes.
constexpr double per_panel_row = 2.4e-9;
constexpr double per_patch_entry = 0.45e-9;
constexpr double per_slab_entry = 0.45e-9;
constexpr double per_segment = 0.9e-9;

// Seconds that no width shortens.
constexpr double per_crowded_entry = 1e-9;  // Atomics on one address.
constexpr double per_crowded_poll = 10e-9;
constexpr double per_bundle_step = 0.1e-6;

double real(auto count) { return static_cast<double>(count); }

class Model {
 public:
  Model(const MatrixStatistics& matrix, const DeviceFacts& device) : matrix_(matrix), device_(device) {}

  /// To read or write so many bytes, beside a vector of each length. L2 is about twice as fast.
  [[nodiscard]] double streaming(double bytes) const {
    bytes += real((matrix_.rows + matrix_.cols) * matrix_.scalar_bytes);
    return bytes / device_.bytes_per_second / (bytes < 0.6 * real(device_.l2_bytes) ? 2 : 0.92);
  }
  [[nodiscard]] double entries(int index_bytes) const {
    return std::max(streaming(nnz() * (matrix_.value_bytes() + index_bytes)), spread(nnz() * per_entry));
  }
  [[nodiscard]] double gathers() const {
    const bool stays_in_l1 =
        matrix_.cols * matrix_.scalar_bytes <= device_.shared_bytes_per_multiprocessor / 2;
    return stays_in_l1 ? 0 : spread(nnz() * matrix_.locality.sectors * per_sector);
  }
  /// No cache merges them, so at best a warp's fill their sectors.
  [[nodiscard]] double atomics() const {
    const double sectors = std::max(matrix_.locality.strays, 0.7 * matrix_.scalar_bytes / sector_bytes);
    return std::max(spread(nnz() * sectors * per_atomic),
                    nnz() * matrix_.locality.crowding * per_crowded_entry);
  }
  /// Each panel fetches its share of x and g again.
  [[nodiscard]] double panels() const {
    const double each = per_panel_entry * (std::min(matrix_.scalar_bytes, 8) + 4) / 12;
    return std::max(1.25 * entries(2), spread(nnz() * each + real(matrix_.rows) * per_panel_row));
  }
  /// Each listed column has its index read, and each of their sectors takes an atomic.
  [[nodiscard]] double patches() const {
    const Locality& locality = matrix_.locality;
    return std::max({streaming(nnz() * (matrix_.value_bytes() + 2 + 4 * locality.columns)),
                     spread(nnz() * (per_patch_entry + locality.columns * per_segment)),
                     gathers() + spread(nnz() * locality.sectors * per_atomic)});
  }
  /// A lane walks its whole row, however few the rows are.
  [[nodiscard]] double bundle_walk() const {
    const double mean = nnz() / real(std::max<std::int64_t>(matrix_.rows, 1));
    return mean <= bundle_shape(matrix_.nnz, device_).most_steps
               ? std::max(mean * per_bundle_step, spread(nnz() * matrix_.locality.jumps * per_line))
               : 0;
  }
  /// The kernel's time follows the cells too, and doubles where blocks share a row.
  [[nodiscard]] double bitmap() const {
    const double cells = nnz() / tile_fill(matrix_);
    const double per_cell =
        (matrix_.cols > bitmap_warps * tile_columns ? 0.5 : 0.25) * (matrix_.scalar_bytes + 2);
    return streaming(std::max(nnz() * matrix_.value_bytes() + cells / 6, cells * per_cell));
  }
  /// On the chip every entry asks L2 for its element, and requests for one element queue up. The exchanges
  /// themselves take about as long as the column pass that they save.
  [[nodiscard]] double polling() const {
    const double readers = nnz() / real(std::max<std::int64_t>(std::min(matrix_.rows, matrix_.cols), 1));
    const double polls = nnz() * ceil_div(matrix_.scalar_bytes, 8);
    return std::max(spread(polls * (1 + 4 * matrix_.locality.sectors) * per_poll),
                    readers * per_crowded_poll);
  }
  /// Atomics fetch g, and its reader clears it.
  [[nodiscard]] double clearing() const {
    return streaming(real(4 * matrix_.cols * matrix_.scalar_bytes)) - streaming(0);
  }
  /// In reads of the CSR.
  [[nodiscard]] double building(double reads) const {
    return least_building_seconds + reads * real(matrix_.csr_bytes()) / device_.bytes_per_second;
  }
  [[nodiscard]] double spread(double seconds) const { return seconds / device_.multiprocessors; }
  [[nodiscard]] double nnz() const { return real(matrix_.nnz); }

 private:
  const MatrixStatistics& matrix_;
  const DeviceFacts& device_;
};

/// No kernel reaches the bounds above. On an H100, nine in ten take at least this multiple of theirs.
double least_excess(LayoutKind kind) {
  switch (kind) {
    case LayoutKind::rows:
    case LayoutKind::cusparse:
    case LayoutKind::slabs:
      return 1.3;
    case LayoutKind::bundles:
    case LayoutKind::bundles_scatter:
      return 1.2;
    case LayoutKind::strips:
      return 1.1;
    default:
      return 1;
  }
}

}  // namespace

Prediction predict(LayoutKind kind, const MatrixStatistics& matrix, const DeviceFacts& device) {
  const Model model(matrix, device);
  const double csr = std::max(model.streaming(real(matrix.csr_bytes())), model.gathers());
  const double bundles = std::max({model.entries(2), model.gathers(), model.bundle_walk()});
  const auto with = [&](int launches, double seconds, double building_reads) {
    return Prediction{least_excess(kind) * (launches * launch_seconds + seconds),
                      model.building(building_reads)};
  };
  const auto with_atomics = [&](double seconds, double building_reads) {
    return with(2, seconds + model.clearing(), building_reads);
  };
  const double segments = model.spread(real(matrix.rows) * per_segment);
  switch (kind) {
    case LayoutKind::resident_rows:
      return with(0, model.polling(), 0);
    case LayoutKind::bitmap:
      return with(2, model.bitmap(), 6);
    case LayoutKind::diagonals:
      return with_atomics(model.streaming(real(matrix.diagonals * matrix.rows * matrix.value_bytes())), 10);
    case LayoutKind::panels:
      return with_atomics(model.panels(), 25);
    case LayoutKind::patches:
      return with_atomics(model.patches(), 18);
    case LayoutKind::bundles_scatter:
      return with_atomics(std::max(bundles, model.gathers() + model.atomics()), 6);
    case LayoutKind::bundles:
      return with(1, bundles, 6);
    case LayoutKind::strips:
      return with(
          2,
          segments + (strip_shape(matrix, device).staged ? model.entries(2)
                                                         : std::max(model.entries(4), model.gathers())),
          12);
    case LayoutKind::slabs:
      return with(2,
                  segments + std::max({model.entries(4), model.gathers() / 2,
                                       model.spread(model.nnz() * per_slab_entry)}),
                  25);
    case LayoutKind::cusparse:
      return with(2, 1.1 * csr, 4);
    default:
      return with(1, csr, 2);
  }
}

double transposing_seconds(const MatrixStatistics& matrix, const DeviceFacts& device) {
  return Model(matrix, device).building(15);
}

Prediction predict_permutation(const MatrixStatistics& matrix, const DeviceFacts& device) {
  const Model model(matrix, device);
  return {2 * launch_seconds + model.spread(real(matrix.rows + 2 * matrix.cols) * per_sector),
          3 * least_building_seconds + model.building(50)};
}

}  // namespace warpsolve::detail
