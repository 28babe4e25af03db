#include "io/entries.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "io/entry_parser.hpp"
#include "io/large_arrays.hpp"
#include "io/limits.hpp"
#include "io/pipeline.hpp"
#include "io/symmetry.hpp"
#include "io/value_collector.hpp"

namespace warpsolve::detail {
namespace {

/// The numbers of two entries, the earlier first, that are each other's mirror image.
std::optional<std::array<std::int64_t, 2>> find_mirrored_pair(std::span<const std::int32_t> rows,
                                                              std::span<const std::int32_t> columns,
                                                              ThreadPool& pool) {
  const auto place = [&](std::size_t k) {
    return std::max(rows[k], columns[k]) * (std::int64_t{1} << 32U) + std::min(rows[k], columns[k]);
  };
  const auto is_on = [&](int side, std::size_t k) {
    return side == 0 ? rows[k] > columns[k] : rows[k] < columns[k];
  };
  std::array<std::size_t, 2> counts{};
  for (std::size_t k = 0; k < rows.size(); ++k) {
    for (const int side : {0, 1}) counts[side] += is_on(side, k) ? 1 : 0;
  }
  if (counts[0] == 0 || counts[1] == 0) return std::nullopt;

  std::array<std::vector<std::int64_t>, 2> places;
  pool.run(2, [&](int side) {
    places[side].reserve(counts[side]);
    for (std::size_t k = 0; k < rows.size(); ++k)
      if (is_on(side, k)) places[side].push_back(place(k));
    std::sort(places[side].begin(), places[side].end());
  });
  auto above = places[1].begin();
  for (const std::int64_t below : places[0]) {
    while (above != places[1].end() && *above < below) ++above;
    if (above == places[1].end() || *above != below) continue;
    std::array<std::int64_t, 2> pair{};
    for (const int side : {0, 1})
      while (!is_on(side, pair[side]) || place(pair[side]) != below) ++pair[side];
    return std::array{std::min(pair[0], pair[1]), std::max(pair[0], pair[1])};
  }
  return std::nullopt;
}

/// Joins parsed blocks in the file's order, and makes the checks that span them.
template <class T>
class Collector {
 public:
  Collector(const LineSource& source, const FileHeader& header)
      : source_(source), header_(header), lines_(header.size_line) {}

  [[nodiscard]] std::int64_t lines() const { return lines_; }

  void add(const ParsedBlock<T>& parsed) {
    if (header_.symmetry != Symmetry::general && found_ < header_.entries) {
      for (const LineMark& mark : parsed.marks)
        marks_.push_back({found_ + mark.entry, lines_ + mark.line + 1});
    }
    found_ += std::ssize(parsed.entries.values);
    lines_ += parsed.lines;
    lost_a_value_ = lost_a_value_ || parsed.lost_a_value;
    bytes_ += std::ssize(parsed.block.text);
    check_limits();
    if (found_ > header_.entries) return;
    append_declared(all_.rows, parsed.entries.rows, header_.entries);
    append_declared(all_.columns, parsed.entries.columns, header_.entries);
    append_declared(all_.values, parsed.entries.values, header_.entries);
  }

  Entries<T> finish(ThreadPool& pool) {
    if (found_ != header_.entries) refuse_count("");
    if (header_.symmetry != Symmetry::general) check_one_triangle(pool);
    if (lost_a_value_) check_not_all_lost(all_.values, source_.name());
    return std::move(all_);
  }

 private:
  void check_limits() const {
    if (found_ > header_.entries + surplus_entries_counted) refuse_count("at least ");
    source_.check_padding(bytes_, std::min(found_, header_.entries), lines_);
    if (found_ > entries_before_memory_check) {
      check_memory(fmt::format("{}, line {}: {} entries", source_.name(), header_.size_line, header_.entries),
                   header_.entries, sizeof(T) + (header_.format == Format::coordinate ? 8 : 0));
    }
  }

  [[noreturn]] void refuse_count(const char* qualifier) const {
    source_.refuse_line(header_.size_line,
                        fmt::format("the size line declares {}, but the file has {}{}",
                                    counted(header_.entries, "entry", "entries"), qualifier, found_));
  }

  void check_one_triangle(ThreadPool& pool) const {
    const auto pair = find_mirrored_pair(all_.rows, all_.columns, pool);
    if (!pair) return;
    const auto [first, second] = *pair;
    source_.refuse_line(line_of(second),
                        both_triangles(all_.rows[second], all_.columns[second],
                                       fmt::format(" on line {}", line_of(first)), header_.symmetry));
  }

  [[nodiscard]] std::int64_t line_of(std::int64_t entry) const {
    const auto mark = std::find_if(marks_.rbegin(), marks_.rend(),
                                   [&](const LineMark& candidate) { return candidate.entry <= entry; });
    return mark->line + entry - mark->entry;
  }

  const LineSource& source_;
  FileHeader header_;
  Entries<T> all_;
  std::vector<LineMark> marks_;
  std::int64_t found_ = 0;
  std::int64_t lines_;
  std::int64_t bytes_ = 0;
  bool lost_a_value_ = false;
};

}  // namespace

template <Scalar T>
Entries<T> read_market_entries(LineSource& source, const FileHeader& header, Infinities infinities,
                               ThreadPool& pool) {
  Collector<T> collector(source, header);
  try {
    run_pipeline<ParsedBlock<T>>(
        pool, [&](ParsedBlock<T>& next) { return source.take(next.block); },
        EntryParser<T>(header, infinities), [&](const ParsedBlock<T>& parsed) { collector.add(parsed); });
  } catch (const BadLine& fault) {
    source.refuse_line(collector.lines() + fault.lines_before + 1, fault.what());
  }
  return collector.finish(pool);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template Entries<T> read_market_entries(LineSource&, const FileHeader&, Infinities, ThreadPool&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
