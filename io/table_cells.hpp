// The cells of a line of plain columns: where they part, and what each holds.
#pragma once

#include <complex>
#include <optional>
#include <string_view>
#include <vector>

#include "io/file_header.hpp"

namespace warpsolve::detail {

struct Cell {
  std::string_view text;
  bool quoted = false;

  [[nodiscard]] bool is_blank() const { return text.empty() && !quoted; }
  /// Words or a date, rather than a number or a way to say that one is missing.
  [[nodiscard]] bool is_name() const;
  [[nodiscard]] bool is_count(std::int64_t count) const { return whole_number() == count; }
  /// Its value, if it is written as a whole number.
  [[nodiscard]] std::optional<std::int64_t> whole_number() const;
  [[nodiscard]] bool is_complex() const;
  /// Throws BadLine.
  [[nodiscard]] std::complex<double> value(Infinities infinities) const;
};

/// Without its comment and the blanks at its end. Throws BadLine.
std::string_view content_of(std::string_view line);
/// ' ' stands for any run of blanks. A tab parts cells only beside names, which may hold blanks.
char delimiter_of(std::string_view line);
/// Blank cells at the end are left out.
void split(std::string_view line, char delimiter, std::vector<Cell>& cells);
/// Whether its commas could be a decimal mark, or marks of thousands.
bool could_be_one_number(std::string_view line);

}  // namespace warpsolve::detail
