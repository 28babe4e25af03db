#include "io/table_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "io/text_cursor.hpp"

namespace warpsolve::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view blanks = " \t";
constexpr std::string_view digits = "0123456789";
constexpr auto npos = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view unwrapped(std::string_view text, char open, char close) {
  const bool wrapped = text.size() > 1 && text.front() == open && text.back() == close;
  return wrapped ? trimmed(text.substr(1, text.size() - 2)) : text;
}

std::size_t find_unquoted(std::string_view line, std::string_view marks) {
  bool quoted = false;
  for (std::size_t k = 0; k < line.size(); ++k) {
    quoted = quoted != (line[k] == '"');
    if (!quoted && marks.find(line[k]) != npos) return k;
  }
  return npos;
}

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

/// Such as #N/A, #DIV/0! or #WERT!. Taking one for a comment would shift the numbers after it.
bool is_spreadsheet_error(std::string_view word) {
  if (word.size() < 3 || static_cast<unsigned char>(word[1]) < 'A' ||
      std::ranges::any_of(word, is_small_letter))
    return false;
  return word.find('/') != npos || word == "#NV" || word.ends_with('!') || word.ends_with('?');
}

[[noreturn]] void refuse_value(std::string_view text, std::string_view advice = "") {
  throw BadLine(0, fmt::format("the value {} is not a number{}", excerpt(text), advice));
}

double parse_real(std::string_view text, Infinities infinities) {
  if (text.empty() || text.find_first_of(blanks) != npos) refuse_value(text);
  return TextCursor(std::string(text) + '\n', infinities).real<double>();
}

/// Removes the digits that the text starts with, and counts them.
std::size_t take_digits(std::string_view& text) {
  const std::size_t count = std::min(text.find_first_not_of(digits), text.size());
  text.remove_prefix(count);
  return count;
}

/// Digits, perhaps in groups of three, and then perhaps a fraction.
bool is_written_with(std::string_view text, char thousands, char decimal) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || digits.find(text.front()) == npos) return false;
  const bool may_group = !text.starts_with('0');
  const std::size_t leading = take_digits(text);
  while (may_group && leading <= 3 && text.starts_with(thousands)) {
    text.remove_prefix(1);
    if (take_digits(text) != 3) return false;
  }
  if (!text.starts_with(decimal)) return text.empty();
  text.remove_prefix(1);
  return take_digits(text) > 0 && text.find_first_not_of("+-0123456789eE") == npos;
}

}  // namespace

bool Cell::is_name() const {
  constexpr std::array values{"inf",  "infinity", "nan",     "na",   "n/a",  "<na>",
                              "null", "none",     "missing", "true", "false"};
  const std::string lower = lower_case(unwrapped(text, '(', ')'));
  const bool is_date = lower.find_first_of("ij") == npos && std::ranges::any_of("-/:"sv, [&](char mark) {
                         return std::ranges::count(lower, mark) > 1 && digits.find(lower[0]) != npos &&
                                lower.find('e') == npos;
                       });
  if (is_date || lower.find('_') != npos) return true;
  const auto is_letter = [](char c) { return is_small_letter(c) || static_cast<unsigned char>(c) >= 0x80; };
  if (std::ranges::none_of(lower, is_letter) || "+-.0123456789"sv.find(lower[0]) != npos) return false;
  // Nor is a number behind a sign or a unit that is not ASCII, such as a typographic minus.
  if (std::ranges::none_of(lower, is_small_letter) && digits.find(lower.back()) != npos) return false;
  if (!lower.ends_with('i') && !lower.ends_with('j')) return std::ranges::count(values, lower) == 0;
  // NaN+NaNi, Inf-2j and nanj are complex numbers.
  const std::size_t end = std::min(lower.find_first_of("+-"), lower.size() - 1);
  const std::string_view part = trimmed(std::string_view(lower).substr(0, end));
  return part != "nan" && part != "inf" && part != "infinity";
}

std::optional<std::int64_t> Cell::whole_number() const {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

bool Cell::is_complex() const {
  const std::string_view number = unwrapped(text, '(', ')');
  return !number.empty() && "ijIJ"sv.find(number.back()) != npos;
}

std::complex<double> Cell::value(Infinities infinities) const {
  if (text.empty()) throw BadLine(0, "a number is missing");
  if (!is_complex()) return parse_real(text, infinities);  // In a spreadsheet, (2.5) is negative.
  const std::string_view number = unwrapped(text, '(', ')');
  std::size_t sign = number.size() - 1;
  const auto parts_here = [&] {
    return (number[sign] == '+' || number[sign] == '-') && "eE+"sv.find(number[sign - 1]) == npos;
  };
  while (sign > 0 && !parts_here()) --sign;
  std::string imaginary(number.substr(sign, number.size() - 1 - sign));
  if (sign > 0) imaginary.erase(1, imaginary.find_first_not_of(blanks, 1) - 1);
  if (imaginary.starts_with("+-")) imaginary.erase(0, 1);  // What a format of "%f+%fj" gives.
  if (imaginary.empty() || imaginary == "+" || imaginary == "-") imaginary += '1';
  return {sign == 0 ? 0 : parse_real(trimmed(number.substr(0, sign)), infinities),
          parse_real(imaginary, infinities)};
}

std::string_view content_of(std::string_view line) {
  const std::size_t comment = line.find('#');
  if (comment != npos) {
    const std::string_view word = line.substr(comment, line.find_first_of(" \t,;\"", comment) - comment);
    if (is_spreadsheet_error(word)) refuse_value(word, ": if it is a comment, put a blank after the #");
  }
  line = line.substr(0, comment);
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

char delimiter_of(std::string_view line) {
  if (find_unquoted(line, ";") != npos) return ';';
  line = trimmed(line);
  const std::size_t tab = find_unquoted(line, "\t");
  const std::string_view first = trimmed(line.substr(0, tab));
  // Beside a comma, a tab is only padding. Otherwise it outranks commas, which may be decimal ones.
  if (tab != npos && !first.ends_with(',') && !trimmed(line.substr(tab)).starts_with(','))
    return Cell{first}.is_name() ? '\t' : ' ';
  return find_unquoted(line, ",") != npos ? ',' : ' ';
}

void split(std::string_view line, char delimiter, std::vector<Cell>& cells) {
  cells.clear();
  line = trimmed(line);
  while (!line.empty()) {
    const std::size_t end = std::min(
        find_unquoted(line, delimiter == ' ' ? blanks : std::string_view(&delimiter, 1)), line.size());
    const std::string_view written = trimmed(line.substr(0, end));
    const std::string_view text = unwrapped(written, '"', '"');
    cells.push_back({text, text.size() < written.size()});
    line = trimmed(line.substr(std::min(end + 1, line.size())));
  }
  while (!cells.empty() && cells.back().is_blank()) cells.pop_back();
}

bool could_be_one_number(std::string_view line) {
  line = trimmed(line);
  return line.find(',') != npos && (is_written_with(line, '.', ',') || is_written_with(line, ',', '.'));
}

}  // namespace warpsolve::detail
