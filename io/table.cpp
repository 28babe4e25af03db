#include "io/table.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <warpsolve/csr.hpp>

#include "io/large_arrays.hpp"
#include "io/limits.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view blanks = " \t";
constexpr auto npos = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view unwrapped(std::string_view text, char open, char close) {
  const bool wrapped = text.size() > 1 && text.front() == open && text.back() == close;
  return wrapped ? trimmed(text.substr(1, text.size() - 2)) : text;
}

/// A delimiter of ' ' stands for any run of blanks. One may end the line.
void split(std::string_view line, char delimiter, std::vector<std::string_view>& fields) {
  fields.clear();
  while (!line.empty()) {
    const std::size_t end =
        std::min(delimiter == ' ' ? line.find_first_of(blanks) : line.find(delimiter), line.size());
    fields.push_back(unwrapped(trimmed(line.substr(0, end)), '"', '"'));
    line = trimmed(line.substr(std::min(end + 1, line.size())));
  }
}

char delimiter_of(std::string_view line) {
  return line.find(';') != npos ? ';' : line.find(',') != npos ? ',' : ' ';
}

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

/// Not a number, and not a way to say that one is missing.
bool is_column_name(std::string_view field) {
  constexpr std::array values{"inf",  "infinity", "nan",     "na",   "n/a",
                              "null", "none",     "missing", "true", "false"};
  const std::string lower = lower_case(field);
  if (lower.empty() || !is_small_letter(lower[0]) || std::ranges::count(values, lower) > 0) return false;
  if (!lower.ends_with('i') && !lower.ends_with('j')) return true;
  // NaN+NaNi, Inf-2j and nanj are complex numbers.
  const std::size_t end = std::min(lower.find_first_of("+-"), lower.size() - 1);
  const std::string_view part = trimmed(std::string_view(lower).substr(0, end));
  return part != "nan" && part != "inf" && part != "infinity";
}

/// Such as #N/A, #DIV/0! or #WERT!. Taking one for a comment would shift the numbers after it.
bool is_spreadsheet_error(std::string_view word) {
  if (word.size() < 3 || static_cast<unsigned char>(word[1]) < 'A' ||
      std::ranges::any_of(word, is_small_letter))
    return false;
  return word.find('/') != npos || word == "#NV" || word.ends_with('!') || word.ends_with('?');
}

/// Whether "whole,fraction" could be one number.
bool could_be_decimal_comma(std::string_view line) {
  const std::size_t comma = line.find_first_not_of("+-0123456789");
  return comma != npos && line[comma] == ',' && line.find_first_not_of("+-0123456789eE", comma + 1) == npos &&
         line.find_first_of("0123456789", comma) == comma + 1;
}

[[noreturn]] void refuse_value(std::string_view text, std::string_view advice = "") {
  throw BadLine(0, fmt::format("the value {} is not a number{}", excerpt(text), advice));
}

class TableParser {
 public:
  explicit TableParser(Infinities infinities) : infinities_(infinities) {
    table_.header.format = Format::array;
    table_.header.by_rows = true;
  }

  [[nodiscard]] std::int64_t entries() const { return table_.header.entries; }

  /// Throws BadLine.
  void add_line(std::string_view line) {
    FileHeader& header = table_.header;
    const std::size_t comment = line.find('#');
    if (comment != npos) {
      const std::string_view word = line.substr(comment, line.find_first_of(" \t,;\"", comment) - comment);
      if (is_spreadsheet_error(word)) refuse_value(word, ": if it is a comment, put a blank after the #");
    }
    line = trimmed(line.substr(0, comment));
    if (line.empty()) return;
    if (header.rows == 0) delimiter_ = delimiter_of(line);
    split(line, delimiter_, fields_);
    if (std::exchange(may_be_names_, false) && std::ranges::all_of(fields_, is_column_name)) return;

    for (const std::string_view field : fields_) add_number(field);
    if (header.rows == 0) header.cols = std::ssize(fields_);
    if (std::ssize(fields_) != header.cols) {
      throw BadLine(0, fmt::format("{} has {}, but the rows before it have {}", excerpt(line),
                                   counted(std::ssize(fields_), "number", "numbers"), header.cols));
    }
    if (++header.rows > max_dimension) throw BadLine(0, fmt::format("the limit is {} rows", max_dimension));
    header.entries += header.cols;
    ambiguous_ = ambiguous_ && could_be_decimal_comma(line);
  }

  Table finish(const std::string& name) {
    if (table_.header.rows == 0) refuse("{} holds no numbers", name);
    if (ambiguous_) {
      refuse(
          "{}: every line is like 2,5, which may be one number or two: use a decimal point, or part the "
          "columns with blanks",
          name);
    }
    return std::move(table_);
  }

 private:
  void add_number(std::string_view field) {
    if (field.empty()) throw BadLine(0, "a number is missing");
    const std::string_view number = unwrapped(field, '(', ')');
    const bool complex = number.size() > 1 && (number.back() == 'j' || number.back() == 'i');
    if (!complex) {
      push(parse_real(field), 0);  // In a spreadsheet, (2.5) is negative.
      return;
    }
    std::size_t sign = number.size() - 1;
    const auto parts_here = [&] {
      return (number[sign] == '+' || number[sign] == '-') && "eE+"sv.find(number[sign - 1]) == npos;
    };
    while (sign > 0 && !parts_here()) --sign;
    std::string_view imaginary = number.substr(sign, number.size() - 1 - sign);
    if (imaginary.starts_with("+-")) imaginary.remove_prefix(1);  // What a format of "%f+%fj" gives.
    if (table_.header.field != Field::complex) make_complex();
    push(sign == 0 ? 0 : parse_real(trimmed(number.substr(0, sign))), parse_real(imaginary));
  }

  double parse_real(std::string_view text) {
    if (text.empty() || text.find_first_of(blanks) != npos) refuse_value(text);
    line_.assign(text) += '\n';
    return TextCursor(line_, infinities_).real<double>();
  }

  void push(double real, double imaginary) {
    table_.parts.push_back(real);
    if (table_.header.field == Field::complex) table_.parts.push_back(imaginary);
  }

  void make_complex() {
    table_.header.field = Field::complex;
    for (const double real : std::exchange(table_.parts, {})) push(real, 0);
  }

  Infinities infinities_;
  Table table_;
  char delimiter_ = ' ';
  bool may_be_names_ = true;
  bool ambiguous_ = true;
  std::vector<std::string_view> fields_;
  std::string line_;
};

}  // namespace

Table read_table(LineSource source, Infinities infinities) {
  TableParser parser(infinities);
  std::int64_t lines = 0;
  std::int64_t bytes = 0;
  try {
    for (TextBlock block; source.take(block);) {
      TextCursor cursor(lines == 0 ? without_byte_order_mark(block.text) : block.text);
      for (; !cursor.rest().empty(); cursor.next_line(), ++lines) {
        parser.add_line(cursor.rest().substr(0, cursor.rest().find_first_of("\r\n")));
      }
      source.check_padding(bytes += std::ssize(block.text), parser.entries(), lines);
      // Growing holds the numbers up to three times over.
      check_memory(fmt::format("{}: its numbers", source.name()), parser.entries(), 3 * sizeof(double));
    }
  } catch (const BadLine& fault) {
    source.refuse_line(lines + 1, fault.what());
  }
  return parser.finish(source.name());
}

}  // namespace warpsolve::detail
