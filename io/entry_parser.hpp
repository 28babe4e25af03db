// Turns one block of lines into entries. Blocks are independent, so threads share nothing here.
#pragma once

#include <fmt/format.h>

#include <utility>

#include "io/entries.hpp"
#include "io/line_source.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

/// Entry number `entry` is on `line`, and later ones follow it line by line until the next mark.
struct LineMark {
  std::int64_t entry;
  std::int64_t line;
};

/// Entries and lines are counted from 0 within the block.
template <class T>
struct ParsedBlock {
  TextBlock block;
  Entries<T> entries;
  std::vector<LineMark> marks;
  std::int64_t lines = 0;
  bool lost_a_value = false;
};

template <Scalar T>
class EntryParser {
 public:
  EntryParser(FileHeader header, Infinities infinities)
      : header_(std::move(header)), infinities_(infinities) {}

  /// Throws BadLine.
  void operator()(ParsedBlock<T>& parsed) const {
    Entries<T>& entries = parsed.entries;
    entries.rows.clear();
    entries.columns.clear();
    entries.values.clear();
    parsed.marks.clear();
    TextCursor cursor(parsed.block.text, infinities_);
    for (std::int64_t unmarked_line = -1; cursor.seek_field(); cursor.next_line()) {
      const TextCursor start = cursor;
      if (start.lines_passed() != unmarked_line) {
        parsed.marks.push_back({std::ssize(entries.values), start.lines_passed()});
      }
      unmarked_line = start.lines_passed() + 1;
      try {
        parse_entry(cursor, entries);
      } catch (const BadLine&) {
        check_field_count(start);  // The likelier cause, where both hold.
        throw;
      }
      if (cursor.has_field()) check_field_count(start);
    }
    parsed.lines = cursor.lines_passed();
    parsed.lost_a_value = cursor.lost_a_value();
  }

 private:
  using Real = RealOf<T>;

  void parse_entry(TextCursor& cursor, Entries<T>& entries) const {
    if (header_.format == Format::coordinate) {
      entries.rows.push_back(parse_index(cursor, "row index", header_.rows));
      entries.columns.push_back(header_.vector_object ? 0
                                                      : parse_index(cursor, "column index", header_.cols));
    }
    entries.values.push_back(parse_value(cursor));
  }

  std::int32_t parse_index(TextCursor& cursor, const char* role, std::int64_t size) const {
    const std::int64_t index = cursor.integer(role);
    if (index < 1 || index > size) fail_outside(cursor, role, index);
    return static_cast<std::int32_t>(index - 1);
  }

  T parse_value(TextCursor& cursor) const {
    if (header_.field == Field::pattern) return T{1};
    if (header_.field == Field::integer) return T{cursor.whole_number<Real>()};
    const auto real = cursor.real<Real>();
    if constexpr (is_complex<T>) {
      if (header_.field == Field::complex) return {real, cursor.real<Real>()};
    }
    return T{real};
  }

  [[noreturn]] void fail_outside(const TextCursor& cursor, const char* role, std::int64_t index) const {
    cursor.fail(fmt::format("the {} {} is outside the {} x {} matrix{}", role, index, header_.rows,
                            header_.cols, index == 0 ? ": indices start at 1" : ""));
  }

  void check_field_count(const TextCursor& line) const {
    const int indices = header_.format == Format::array ? 0 : header_.vector_object ? 1 : 2;
    const int numbers = header_.field == Field::pattern ? 0 : header_.field == Field::complex ? 2 : 1;
    if (line.count_fields() == indices + numbers) return;
    line.fail(fmt::format("an entry of this {} {} file needs {}, but {} has {}", to_string(header_.format),
                          to_string(header_.field), counted(indices + numbers, "field", "fields"),
                          excerpt(line.rest().substr(0, line.rest().find_first_of("\r\n"))),
                          line.count_fields()));
  }

  FileHeader header_;
  Infinities infinities_;
};

}  // namespace warpsolve::detail
