#include "io/file_header.hpp"

#include <algorithm>
#include <array>
#include <warpsolve/csr.hpp>

#include "io/limits.hpp"
#include "io/line_source.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

// In the order of the enumerators.
constexpr std::array<std::string_view, 2> objects{"matrix", "vector"};
constexpr std::array<std::string_view, 2> formats{"coordinate", "array"};
constexpr std::array<std::string_view, 4> fields{"real", "complex", "integer", "pattern"};
constexpr std::array<std::string_view, 4> symmetries{"general", "symmetric", "skew-symmetric", "hermitian"};

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view example_banner = "'%%MatrixMarket matrix coordinate real general'";

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// Other programs write these two for the standard's fields.
std::string standard_spelling(std::string_view word) {
  std::string lower = lower_case(word);
  if (lower == "double") return "real";
  if (lower == "unsigned-integer") return "integer";
  return lower;
}

template <std::size_t count>
std::ptrdiff_t read_choice(TextCursor& cursor, const char* role,
                           const std::array<std::string_view, count>& choices) {
  const std::string_view word = cursor.word();
  const auto found = std::find(choices.begin(), choices.end(), standard_spelling(word));
  if (found != choices.end()) return found - choices.begin();
  std::string list(choices.front());
  for (std::size_t k = 1; k < count; ++k) list.append(k + 1 < count ? ", " : " or ").append(choices[k]);
  cursor.fail(fmt::format("the banner's {} is {}; it must be {}", role,
                          word.empty() ? "missing" : excerpt(word), list));
}

void check_combination(const FileHeader& header, const TextCursor& cursor) {
  if (header.vector_object && header.symmetry != Symmetry::general) {
    cursor.fail(fmt::format("a vector cannot be {}", to_string(header.symmetry)));
  }
  if (header.field != Field::pattern) return;
  if (header.format == Format::array)
    cursor.fail("an array cannot be a pattern, which has no values to list");
  if (header.symmetry != Symmetry::general && header.symmetry != Symmetry::symmetric) {
    cursor.fail(fmt::format("a pattern cannot be {}", to_string(header.symmetry)));
  }
}

FileHeader parse_banner(TextCursor& cursor) {
  std::string_view first = cursor.word();
  while (first.empty()) {
    cursor.next_line();
    if (cursor.rest().empty()) throw BadLine(0, fmt::format("expected a banner such as {}", example_banner));
    first = cursor.word();
  }
  if (const std::string lower = lower_case(first); lower != "%%matrixmarket" && lower != "%matrixmarket") {
    cursor.fail(fmt::format(
        "expected a banner such as {}, in ASCII or UTF-8 text (plain or gzipped, not a tar archive), not {}",
        example_banner, excerpt(first)));
  }
  FileHeader header;
  header.vector_object = objects[read_choice(cursor, "object", objects)] == "vector";
  header.format = static_cast<Format>(read_choice(cursor, "format", formats));
  header.field = static_cast<Field>(read_choice(cursor, "field", fields));
  header.symmetry = static_cast<Symmetry>(read_choice(cursor, "symmetry", symmetries));
  if (cursor.has_field())
    cursor.fail(fmt::format("the banner has an extra word, {}", excerpt(cursor.word())));
  check_combination(header, cursor);
  cursor.next_line();
  return header;
}

std::int64_t read_count(TextCursor& cursor, const char* role, std::int64_t limit) {
  const std::int64_t count = cursor.integer(role);
  if (count < 0) cursor.fail(fmt::format("the {} is {}, which is negative", role, count));
  if (count > limit) cursor.fail(fmt::format("the {} is {}, above the limit of {}", role, count, limit));
  return count;
}

std::int64_t array_entries(const FileHeader& header) {
  if (header.symmetry == Symmetry::general) return header.rows * header.cols;
  return header.rows * (header.symmetry == Symmetry::skew_symmetric ? header.rows - 1 : header.rows + 1) / 2;
}

void parse_sizes(TextCursor& cursor, FileHeader& header) {
  const bool coordinate = header.format == Format::coordinate;
  const int wanted = (header.vector_object ? 1 : 2) + (coordinate ? 1 : 0);
  if (const std::int64_t found = cursor.count_fields(); found != wanted) {
    cursor.fail(fmt::format("the size line needs {} ({}{}) but has {}", counted(wanted, "field", "fields"),
                            header.vector_object ? "length" : "rows, columns", coordinate ? ", entries" : "",
                            found));
  }
  header.rows = read_count(cursor, "number of rows", max_dimension);
  header.cols = header.vector_object ? 1 : read_count(cursor, "number of columns", max_dimension);
  header.entries = coordinate ? read_count(cursor, "number of entries", max_dimension * max_dimension)
                              : array_entries(header);
  if (header.symmetry != Symmetry::general && header.rows != header.cols) {
    cursor.fail(fmt::format("a {} matrix must be square, not {} x {}", to_string(header.symmetry),
                            header.rows, header.cols));
  }
  cursor.next_line();
}

}  // namespace

std::string_view to_string(Format format) { return formats.at(static_cast<std::size_t>(format)); }
std::string_view to_string(Field field) { return fields.at(static_cast<std::size_t>(field)); }
std::string_view to_string(Symmetry symmetry) { return symmetries.at(static_cast<std::size_t>(symmetry)); }

FileHeader read_header(LineSource& source) {
  std::int64_t lines_before_block = 0;
  try {
    TextBlock block;
    if (!source.take(block)) refuse("{} is empty", source.name());
    TextCursor cursor(
        block.text.substr(block.text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
    FileHeader header = parse_banner(cursor);
    for (std::int64_t bytes = 0; !cursor.seek_field(); cursor = TextCursor(block.text)) {
      lines_before_block += cursor.lines_passed();
      bytes += std::ssize(block.text);
      if (bytes > free_text_bytes) {
        throw BadLine(0, fmt::format("the comments pass the limit of {} MiB", free_text_bytes >> 20));
      }
      if (!source.take(block)) source.refuse_line(lines_before_block, "the file ends before its size line");
    }
    parse_sizes(cursor, header);
    header.size_line = lines_before_block + cursor.lines_passed();
    source.put_back(cursor.rest());
    return header;
  } catch (const BadLine& fault) {
    source.refuse_line(lines_before_block + fault.lines_before + 1, fault.what());
  }
}

}  // namespace warpsolve::detail
