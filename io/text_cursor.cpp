#include "io/text_cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <type_traits>

namespace warpsolve::detail {
namespace {

/// std::from_chars takes a minus sign only.
std::string_view without_plus(std::string_view number) {
  return number.starts_with('+') && !number.starts_with("+-") ? number.substr(1) : number;
}

/// Fails unless the whole text is the number.
template <class Number>
std::errc parse_whole(std::string_view text, Number& value) {
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return stop == end ? error : std::errc::invalid_argument;
}

/// Tells underflow from overflow in a well-formed decimal, as std::from_chars reports both alike.
bool is_tiny(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find_first_of("eE"));
  const auto point = static_cast<std::int64_t>(std::min(digits.find('.'), digits.size()));
  const auto leading = static_cast<std::int64_t>(digits.find_first_of("123456789"));
  std::int64_t exponent = 0;
  if (digits.size() < number.size()) {
    const std::string_view written = without_plus(number.substr(digits.size() + 1));
    if (parse_whole(written, exponent) != std::errc{}) return written.starts_with('-');
  }
  return exponent < leading - point;
}

}  // namespace

std::string excerpt(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length < std::min<std::size_t>(text.size(), 63) &&
         (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U)
    ++length;
  const std::string quoted = fmt::format("{:?}", text.substr(0, length));
  return fmt::format("'{}{}'", quoted.substr(1, quoted.size() - 2), length < text.size() ? "..." : "");
}

std::string counted(std::int64_t count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string_view TextCursor::word() {
  skip_blanks();
  const char* const start = at_;
  while (!ends_word(*at_)) ++at_;
  return {start, at_};
}

std::int64_t TextCursor::count_fields() const {
  std::int64_t count = 0;
  for (TextCursor ahead = *this; ahead.has_field(); ahead.word()) ++count;
  return count;
}

void TextCursor::fail(const std::string& cause) const { throw BadLine(lines_passed_, cause); }

std::int64_t TextCursor::unusual_integer(const char* role) {
  const std::string_view text = word();
  std::int64_t value = 0;
  const std::errc error = parse_whole(without_plus(text), value);
  if (error == std::errc::result_out_of_range) {
    fail(fmt::format("the {} {} does not fit in a 64-bit integer", role, excerpt(text)));
  }
  if (error != std::errc{}) fail(fmt::format("the {} {} is not an integer", role, excerpt(text)));
  return value;
}

template <class Real>
Real TextCursor::unusual_real() {
  const std::string_view text = word();
  std::string number(without_plus(text));
  const auto is_fortran_exponent = [](char c) { return c == 'D' || c == 'd'; };
  std::replace_if(number.begin(), number.end(), is_fortran_exponent, 'e');

  Real value = 0;
  const std::errc error = parse_whole(number, value);
  if (error == std::errc::result_out_of_range) {
    if (is_tiny(number)) {
      double precise = 0;
      lost_a_value_ = lost_a_value_ || parse_whole(number, precise) == std::errc{};
      return number.starts_with('-') ? -Real{0} : Real{0};
    }
    fail(fmt::format("the value {} is too large for {} precision, which ends at {:.2g}", excerpt(text),
                     std::is_same_v<Real, float> ? "single" : "double", std::numeric_limits<Real>::max()));
  }
  if (error != std::errc{}) {
    const bool has_comma = text.find(',') != std::string_view::npos;
    fail(fmt::format("the value {} is not a number{}", excerpt(text),
                     has_comma ? ": use a decimal point, and no commas for decimals or thousands" : ""));
  }
  if (std::isinf(value) && infinities_ == Infinities::read) return value;
  if (!std::isfinite(value)) fail(fmt::format("the value {} is not finite", excerpt(text)));
  return value;
}

template float TextCursor::unusual_real();
template double TextCursor::unusual_real();

}  // namespace warpsolve::detail
