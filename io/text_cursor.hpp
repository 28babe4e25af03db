// Lines, fields and numbers. The usual spellings are inline; the rest, and all messages, are not.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "io/file_header.hpp"

namespace warpsolve::detail {

/// A fault within a block of text, whose place in the file only the block's consumer knows.
struct BadLine : std::runtime_error {
  BadLine(std::int64_t lines, const std::string& cause) : std::runtime_error(cause), lines_before(lines) {}
  std::int64_t lines_before;
};

/// A file's text made fit for a message: in quotes, short, and with escapes for what cannot be printed.
std::string excerpt(std::string_view text);
/// "1 entry" or "2 entries".
std::string counted(std::int64_t count, const char* one, const char* many);
/// Of ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

/// Walks text whose last character ends a line, which is why scans within a line need no bounds check.
/// Lines end in LF, CRLF or CR. A field that starts with % opens a comment.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text, Infinities infinities = Infinities::refused)
      : at_(text.data()), end_(text.data() + text.size()), infinities_(infinities) {}

  [[nodiscard]] std::int64_t lines_passed() const { return lines_passed_; }
  /// Whether a number that double precision holds has been read as a zero in single.
  [[nodiscard]] bool lost_a_value() const { return lost_a_value_; }
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }

  /// From the start of a line, goes to the next field of any line. Returns false at the end of the text.
  bool seek_field() {
    for (; at_ != end_; next_line())
      if (has_field()) return true;
    return false;
  }

  /// Goes to the line's next field, if it has one.
  bool has_field() {
    skip_blanks();
    return !ends_line(*at_) && *at_ != '%';
  }

  void next_line() {
    while (!ends_line(*at_)) ++at_;
    const char ending = *at_++;
    if (ending == '\r' && at_ != end_ && *at_ == '\n') ++at_;
    ++lines_passed_;
  }

  /// The next run of visible characters, even in a comment. Empty at the end of the line.
  std::string_view word();
  /// Of the rest of the line.
  [[nodiscard]] std::int64_t count_fields() const;

  /// `role` names the field in a message.
  std::int64_t integer(const char* role) {
    skip_blanks();
    constexpr int digits_that_always_fit = 18;
    const char* stop = at_;
    std::uint64_t value = 0;
    for (; *stop >= '0' && *stop <= '9'; ++stop) value = 10 * value + static_cast<unsigned>(*stop - '0');
    if (stop == at_ || stop - at_ > digits_that_always_fit || !ends_word(*stop)) return unusual_integer(role);
    at_ = stop;
    return static_cast<std::int64_t>(value);
  }

  /// It may be written as 1e+16, or as 3.0.
  template <class Real>
  Real whole_number() {
    TextCursor ahead = *this;
    const std::string_view text = ahead.word();
    if (text.find_first_of(".eE") == std::string_view::npos) return static_cast<Real>(integer("value"));
    const auto value = TextCursor(*this).real<double>();
    return value == std::floor(value) ? real<Real>() : static_cast<Real>(integer("value"));
  }

  /// Rounds once, straight to Real.
  template <class Real>
  Real real() {
    skip_blanks();
    Real value = 0;
    const auto [stop, error] = std::from_chars(at_, end_, value);
    if (error != std::errc{} || !ends_word(*stop) || !std::isfinite(value)) return unusual_real<Real>();
    at_ = stop;
    return value;
  }

  [[noreturn]] void fail(const std::string& cause) const;

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t'; }
  static bool ends_line(char c) { return c == '\n' || c == '\r'; }
  static bool ends_word(char c) { return is_blank(c) || ends_line(c); }
  void skip_blanks() {
    while (is_blank(*at_)) ++at_;
  }

  std::int64_t unusual_integer(const char* role);
  template <class Real>
  Real unusual_real();

  const char* at_;
  const char* end_;
  Infinities infinities_;
  std::int64_t lines_passed_ = 0;
  bool lost_a_value_ = false;
};

}  // namespace warpsolve::detail
