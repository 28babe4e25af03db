#include "kernels/cpu/planner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <warpsolve/csr.hpp>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/sweep.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/geometry.hpp"

namespace warpsolve::detail::cpu {
namespace {

// Nanoseconds on one core. Only their proportions matter, and those only roughly.
constexpr double per_memory_byte = 0.05;
constexpr double per_cached_byte = 0.028;
constexpr double per_run = 0.7;
constexpr double per_run_byte = 0.025;
constexpr double per_sparse_row = 5;
constexpr double per_dense_row = 2;
constexpr double per_tile_entry = 2;
constexpr double per_cached_far_entry = 1.5;  // Or one that is prefetched, as in tiles.
constexpr double per_memory_far_entry = 5;
constexpr double per_copied_byte = 0.15;  // Zeroed, read and added.
constexpr double shortest_task = 6e3;     // Anything shorter is not worth handing to another thread.
constexpr double shortest_spare_task = 2e5;

constexpr double cached_bytes = 16 << 20;
constexpr double cached_vector_bytes = 1 << 20;
/// Memory that no plan is denied, and that a forced one may spend on zeros.
constexpr double negligible_bytes = 1 << 20;
constexpr double most_forced_fill_bytes = 1 << 30;

double real(auto count) { return static_cast<double>(count); }

double csr_bytes(const Statistics& m) { return real(m.nnz * (m.scalar_bytes + 4) + m.rows * 8); }

bool has_short_rows(const Statistics& m) { return m.widest_row <= widest_short_row; }

/// A row may cross one more gap than its width alone would give it.
bool has_short_spaced_rows(const Statistics& m) {
  return spaced_column(m.widest_row, m.scalar_bytes) + cache_line / m.scalar_bytes <= widest_short_row;
}

/// A layout's needs on one core.
struct Cost {
  double bytes = 0;
  double nanoseconds = 0;
};

double streaming_time(double bytes) {
  return bytes * (bytes <= cached_bytes ? per_cached_byte : per_memory_byte);
}

/// Arithmetic hides most of the wait for memory, or the other way round.
double overlapped(double work, double stream) { return std::max(work, stream) + std::min(work, stream) / 4; }

Cost runs_cost(const Statistics& m, std::int64_t runs, int width) {
  const double bytes = real(runs * (width * m.scalar_bytes + (has_short_rows(m) ? 2 : 4)) + m.rows * 8);
  const double work =
      real(runs) * (per_run + real(width * m.scalar_bytes) * per_run_byte) + real(m.rows) * per_sparse_row;
  const bool vectors_cached = real(m.cols * m.scalar_bytes) <= cached_vector_bytes;
  const double per_far_entry = vectors_cached ? per_cached_far_entry : per_memory_far_entry;
  return {bytes, overlapped(work, streaming_time(bytes)) + real(m.far_entries) * per_far_entry};
}

/// Nothing if the format cannot hold the matrix.
std::optional<Cost> cost_of(Format format, const Statistics& m) {
  switch (format) {
    case Format::dense: {
      const double bytes =
          real(round_up(m.rows, panel_rows)) * real(round_up(m.cols * m.scalar_bytes, cache_line));
      return Cost{bytes, streaming_time(bytes) + real(m.rows) * per_dense_row};
    }
    case Format::diagonals: {
      if (!m.diagonals) return std::nullopt;
      const double bytes = real(m.rows * m.diagonals->size() * m.scalar_bytes);
      return Cost{bytes, 1.3 * streaming_time(bytes)};
    }
    case Format::rows:
      return runs_cost(m, m.padded_entries, 1);
    case Format::pairs:
      if (m.cols < 2) return std::nullopt;
      return runs_cost(m, m.padded_pairs, 2);
    case Format::tiles: {
      const double bytes = real(m.nnz * (m.scalar_bytes + 4) + m.rows * m.scalar_bytes);
      const double work = real(m.nnz) * per_tile_entry + real(m.far_entries) * per_cached_far_entry;
      return Cost{bytes, overlapped(work, 2 * streaming_time(bytes))};
    }
  }
  return std::nullopt;
}

/// The private copies of g that a one-pass sweep in so many tasks needs.
double copy_bytes(const Statistics& m, int tasks) {
  std::vector<ColumnSpan> spans;
  std::vector<std::int64_t> bounds{0};
  const std::int64_t parts = std::ssize(m.profile);
  for (int task = 0; task < tasks; ++task) {
    // A part that two tasks share counts for both.
    spans.insert(spans.end(), m.profile.begin() + parts * task / tasks,
                 m.profile.begin() + ceil_div(parts * (task + 1), tasks));
    bounds.push_back(std::ssize(spans));
  }
  std::int64_t columns = 0;
  for (const Share& share : assign_windows(spans, bounds, m.cols)) columns += share.copied.size();
  return real(columns * m.scalar_bytes);
}

int useful_threads(const Cost& cost, int threads) {
  return static_cast<int>(std::clamp(cost.nanoseconds / shortest_task, 1.0, real(threads)));
}

/// Spare tasks let the other threads take over from one that is slow or has lost its core.
int with_spares(const Cost& cost, int threads) {
  if (threads == 1) return 1;
  return threads * static_cast<int>(std::clamp(cost.nanoseconds / (threads * shortest_spare_task), 1.0, 4.0));
}

Plan plan_two_passes(const Cost& cost, int threads) {
  const int busy = useful_threads(cost, threads);
  return {
      .format = Format::tiles, .tasks = with_spares(cost, busy), .seconds = 1e-9 * cost.nanoseconds / busy};
}

/// Takes as many threads as repay their copies of g, which may add half to the matrix's memory.
Plan plan_one_pass(Format format, const Statistics& m, const Cost& cost, int threads) {
  const double allowance = std::max(csr_bytes(m) / 2, negligible_bytes);
  const std::int64_t indivisible_rows = format == Format::dense ? panel_rows : 1;
  const auto most =
      std::clamp<std::int64_t>(ceil_div(m.rows, indivisible_rows), 1, useful_threads(cost, threads));
  Plan plan{.format = format, .seconds = 1e-9 * cost.nanoseconds};
  for (int tasks = static_cast<int>(most); tasks > 1; tasks = tasks * 3 / 4) {
    const double copies = copy_bytes(m, tasks);
    const double seconds = 1e-9 * (cost.nanoseconds + copies * per_copied_byte) / tasks;
    if (copies <= allowance && seconds < plan.seconds) {
      plan.tasks = tasks;
      plan.seconds = seconds;
    }
  }
  if (plan.tasks < threads) return plan;
  const int more = with_spares(cost, threads);
  const double copies = copy_bytes(m, more);
  const bool cheap = (copies - copy_bytes(m, threads)) * per_copied_byte <= cost.nanoseconds / 50;
  if (cheap && copies <= allowance) plan.tasks = more;
  return plan;
}

Plan plan_for(Format format, const Statistics& m, const Cost& cost, int threads) {
  return format == Format::tiles ? plan_two_passes(cost, threads) : plan_one_pass(format, m, cost, threads);
}

/// No layout may take more than the CSR and its adjoint would.
Plan fastest_plan(const Statistics& m, int threads) {
  Plan best = plan_two_passes(*cost_of(Format::tiles, m), threads);
  for (const Format format : {Format::rows, Format::pairs, Format::diagonals, Format::dense}) {
    const std::optional<Cost> cost = cost_of(format, m);
    if (!cost || cost->bytes > std::max(2 * csr_bytes(m), negligible_bytes)) continue;
    const Plan plan = plan_one_pass(format, m, *cost, threads);
    if (plan.seconds < best.seconds) best = plan;
  }
  return best;
}

Plan forced_plan(const Statistics& m, int threads, std::string_view name) {
  const auto* const found = std::find(format_names.begin(), format_names.end(), name);
  if (found == format_names.end())
    refuse("the CPU has no layout '{}'; choose from {}", name, fmt::join(format_names, ", "));
  const auto format = static_cast<Format>(found - format_names.begin());
  const std::optional<Cost> cost = cost_of(format, m);
  if (!cost && format == Format::pairs) refuse("the pairs layout cannot hold fewer than two columns");
  if (!cost) refuse("the diagonals layout cannot hold more than {} diagonals", most_diagonals);
  if (cost->bytes > 4 * csr_bytes(m) + most_forced_fill_bytes) {
    refuse("the {} layout cannot hold this matrix: it would take {:.3g} bytes, nearly all of them zeros",
           name, cost->bytes);
  }
  Plan plan = plan_for(format, m, *cost, threads);
  plan.tasks = std::max(plan.tasks, threads);
  return plan;
}

/// Of steps at random, one in sixteen aliases. The vectors are copied in each sweep, which enough aliased
/// entries must repay.
bool needs_spacing(Format format, const Statistics& m) {
  return (format == Format::rows || format == Format::pairs) && m.aliased_entries > m.nnz / 8 &&
         m.aliased_entries > 8 * m.cols && spaced_column(m.cols, m.scalar_bytes) <= max_dimension;
}

/// Systems that go together push each other's vectors out of the cache. The sparse formats then lose, since
/// their sweeps already hide the wait for the matrix behind their own work. A dense matrix gains unless it
/// fits the fastest caches, or is smaller than all the systems' vectors.
bool repays_sharing(const Plan& plan, const Statistics& m, VectorCounts vectors) {
  if (plan.format != Format::dense) return false;
  vectors.cols += plan.tasks;  // Each task adds a window of g.
  const double system_bytes = real(vectors.elements(m.rows, m.cols)) * real(m.scalar_bytes);
  const double matrix_bytes = real(m.rows) * real(m.cols * m.scalar_bytes);
  return matrix_bytes > std::max(cached_vector_bytes, most_systems * system_bytes);
}

std::string reason(const Plan& plan, const Statistics& m) {
  const auto percent_of = [&](double places) { return places > 0 ? 100 * real(m.nnz) / places : 100; };
  const int index_bits = plan.short_indices ? 16 : 32;
  switch (plan.format) {
    case Format::dense:
      return fmt::format("{:.0f}% of the cells have an entry, so one pass reads them all and no index",
                         percent_of(real(m.rows) * real(m.cols)));
    case Format::diagonals:
      return fmt::format("the entries lie on {} diagonals, so one pass reads those and no index",
                         m.diagonals->size());
    case Format::rows:
      return fmt::format("the entries have no regular pattern, so one pass reads them with {}-bit columns",
                         index_bits);
    case Format::pairs:
      return fmt::format(
          "the entries fill {:.0f}% of pairs of neighbouring columns, so one pass reads a {}-bit column for "
          "each pair",
          percent_of(2 * real(m.padded_pairs)), index_bits);
    case Format::tiles:
      break;
  }
  return "the rows are too short or too scattered for one pass, so two passes read tiles that fit in cache";
}

}  // namespace

Plan choose_plan(const Statistics& matrix, int threads, std::string_view forced, VectorCounts vectors) {
  Plan plan = forced.empty() ? fastest_plan(matrix, threads) : forced_plan(matrix, threads, forced);
  plan.spaced = needs_spacing(plan.format, matrix);
  plan.short_indices = plan.spaced ? has_short_spaced_rows(matrix) : has_short_rows(matrix);
  plan.shared = repays_sharing(plan, matrix, vectors);
  plan.description = fmt::format("{}: {}", format_names.at(static_cast<std::size_t>(plan.format)),
                                 forced.empty() ? reason(plan, matrix) : "as requested");
  if (plan.spaced) plan.description += ", spaced out to spare the cache";
  return plan;
}

}  // namespace warpsolve::detail::cpu
