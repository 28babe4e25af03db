#include "kernels/cpu/statistics.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/canonical.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/geometry.hpp"

namespace warpsolve::detail::cpu {
namespace {

constexpr std::int64_t most_parts = 1024;
constexpr std::int64_t entries_per_part = 1 << 11;

using Diagonals = std::optional<std::vector<std::int64_t>>;

/// Merges in `values` - `shift`, which rise.
template <class Values>
void note_diagonals(Diagonals& known, const Values& values, std::int64_t shift) {
  if (!known) return;
  auto place = known->begin();
  for (const std::int64_t value : values) {
    while (place != known->end() && *place < value - shift) ++place;
    if (place != known->end() && *place == value - shift) continue;
    if (known->size() == most_diagonals) {
      known.reset();
      return;
    }
    place = known->insert(place, value - shift);
  }
}

std::int64_t count_aliased(const std::int32_t* first, const std::int32_t* last, std::size_t scalar_bytes) {
  constexpr std::uint32_t period = page_bytes / 2;
  constexpr std::uint32_t slack = cache_line;
  std::int32_t count = 0;
  for (; first + 1 < last; ++first) {
    const auto step = static_cast<std::uint32_t>((first[1] - first[0]) * scalar_bytes) + slack;
    count += step >= period && step % period < 2 * slack ? 1 : 0;
  }
  return count;
}

Statistics measure_rows(const Pattern& pattern, std::size_t scalar_bytes, std::int64_t first_row,
                        std::int64_t last_row) {
  Statistics part{.diagonals = std::vector<std::int64_t>{}};
  ColumnSpan touched;
  for (std::int64_t row = first_row; row < last_row; ++row) {
    const std::int32_t* first = pattern.columns.data() + pattern.offsets[row];
    const std::int32_t* last = pattern.columns.data() + pattern.offsets[row + 1];
    if (first == last) continue;
    const ColumnSpan span{*first, last[-1] + 1};
    touched.include(span);
    part.widest_row = std::max(part.widest_row, span.size());
    part.padded_entries += round_up(last - first, runs_per_group(scalar_bytes));
    part.padded_pairs += round_up(count_runs(first, last, 2), runs_per_group(2 * scalar_bytes));
    part.aliased_entries += count_aliased(first, last, scalar_bytes);
    note_diagonals(part.diagonals, std::span(first, last), row);
  }
  part.profile = {touched};
  return part;
}

/// Plays stretches of the entries through a model of the cache that is left to x: 256 KB, direct-mapped by
/// a hash, as real caches are too associative to mind regular strides.
std::int64_t estimate_far_entries(const Pattern& pattern, std::size_t scalar_bytes) {
  constexpr unsigned slot_bits = 12;
  constexpr std::int64_t warm_up = 1 << 14;
  constexpr std::int64_t stretch = 2 * warm_up;
  const std::int64_t nnz = std::ssize(pattern.columns);
  const std::int64_t samples = std::min<std::int64_t>(16, nnz / stretch);
  if (samples == 0 || pattern.cols * scalar_bytes <= cache_line << slot_bits) return 0;
  std::vector<std::uint32_t> lines(1U << slot_bits);
  std::int64_t misses = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const std::int32_t* columns =
        pattern.columns.data() + (nnz / samples - stretch) / 2 + nnz / samples * sample;
    for (std::int64_t k = 0; k < stretch; ++k) {
      const auto line = static_cast<std::uint32_t>(columns[k] * scalar_bytes / cache_line);
      const bool missed = std::exchange(lines[line * 0x9e3779b1U >> (32 - slot_bits)], line) != line;
      misses += missed && k >= warm_up ? 1 : 0;
    }
  }
  return misses * nnz / (samples * (stretch - warm_up));
}

}  // namespace

Statistics measure(const Pattern& pattern, std::size_t scalar_bytes, ThreadPool& pool) {
  Statistics all{.rows = std::ssize(pattern.offsets) - 1,
                 .cols = pattern.cols,
                 .nnz = std::ssize(pattern.columns),
                 .scalar_bytes = scalar_bytes,
                 .far_entries = estimate_far_entries(pattern, scalar_bytes),
                 .diagonals = std::vector<std::int64_t>{}};
  const auto count =
      static_cast<int>(std::clamp<std::int64_t>((all.nnz + all.rows) / entries_per_part, 1, most_parts));
  const std::vector<std::int64_t> bounds = split_rows(pattern.offsets, count);
  std::vector<Statistics> parts(count);
  pool.run(count, [&](int k) { parts[k] = measure_rows(pattern, scalar_bytes, bounds[k], bounds[k + 1]); });
  for (const Statistics& part : parts) {
    all.widest_row = std::max(all.widest_row, part.widest_row);
    all.padded_entries += part.padded_entries;
    all.padded_pairs += part.padded_pairs;
    all.aliased_entries += part.aliased_entries;
    all.profile.push_back(part.profile.front());
    if (part.diagonals) {
      note_diagonals(all.diagonals, *part.diagonals, 0);
    } else {
      all.diagonals.reset();
    }
  }
  return all;
}

}  // namespace warpsolve::detail::cpu
