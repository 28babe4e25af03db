#include "io/market_header.hpp"

#include <warpsolve/csr.hpp>

#include "io/limits.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

enum class Object : bool { matrix, vector };

std::string_view to_string(Object object) { return object == Object::matrix ? "matrix" : "vector"; }

constexpr std::string_view example_banner = "'%%MatrixMarket matrix coordinate real general'";

constexpr std::string_view on_tables =
    ". If this is a dense matrix as CSV or plain columns, 'warpsolve convert A.csv A.npy' makes a matrix of "
    "it";

/// Other programs write these for the standard's fields.
std::string standard_spelling(std::string_view word) {
  std::string lower = lower_case(word);
  if (lower == "double" || lower == "float") return "real";
  if (lower == "unsigned-integer") return "integer";
  return lower;
}

/// The choices are the enumerators up to `last`.
template <class Choice>
Choice read_choice(TextCursor& cursor, const char* role, Choice last) {
  const std::string_view word = cursor.word();
  std::string list;
  for (int k = 0; k <= static_cast<int>(last); ++k) {
    const auto choice = static_cast<Choice>(k);
    if (to_string(choice) == standard_spelling(word)) return choice;
    list.append(k == 0 ? "" : choice == last ? " or " : ", ").append(to_string(choice));
  }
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

/// AmgX marks in a comment that a file holds more than its entries, or counts them otherwise.
void check_no_amgx_extension(TextCursor line) {
  if (line.rest().empty()) return;
  if (const std::string first = lower_case(line.word()); first != "%%amgx" && first != "%%nvamg") return;
  for (std::string_view word = line.word(); !word.empty(); word = line.word()) {
    if (word == "1" || word == "sorted") continue;
    line.fail(
        fmt::format("AmgX's extension %%AMGX {} is not read: save the matrix and the right-hand side as "
                    "two standard Matrix Market files",
                    excerpt(word)));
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
    cursor.fail(fmt::format("expected a banner such as {}, or a .npy or .npz file, not {}{}", example_banner,
                            excerpt(first), first.starts_with('%') ? "" : on_tables));
  }
  FileHeader header;
  header.vector_object = read_choice(cursor, "object", Object::vector) == Object::vector;
  header.format = read_choice(cursor, "format", Format::array);
  header.field = read_choice(cursor, "field", Field::pattern);
  header.symmetry = read_choice(cursor, "symmetry", Symmetry::hermitian);
  if (cursor.has_field())
    cursor.fail(fmt::format("the banner has an extra word, {}", excerpt(cursor.word())));
  check_combination(header, cursor);
  cursor.next_line();
  check_no_amgx_extension(cursor);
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

FileHeader read_market_header(LineSource& source) {
  std::int64_t lines_before_block = 0;
  try {
    TextBlock block;
    if (!source.take(block)) refuse("{} is empty", source.name());
    TextCursor cursor(without_byte_order_mark(block.text));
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
