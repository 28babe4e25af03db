#include "io/table.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <warpsolve/csr.hpp>

#include "io/large_arrays.hpp"
#include "io/limits.hpp"
#include "io/table_cells.hpp"
#include "io/table_layout.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

constexpr std::string_view on_marks =
    "use a decimal point and no mark for thousands, or part the columns with blanks";

class TableParser {
 public:
  TableParser(const LineSource& source, Infinities infinities, std::int64_t most_rows)
      : source_(source), infinities_(infinities), most_rows_(most_rows) {
    table_.header.format = Format::array;
    table_.header.by_rows = true;
  }

  [[nodiscard]] std::int64_t entries() const { return table_.header.entries; }

  void add_line(std::string_view line, std::int64_t number) {
    at_line(number, [&] { line = content_of(line); });
    if (line.find_first_not_of(",; \t") == std::string_view::npos) return;
    if (layout_) {
      at_line(number, [&] { add_row(line); });
      return;
    }
    opening_.emplace_back(line);
    opening_numbers_.push_back(number);
    if (opening_.size() == table_opening_lines) settle_layout();
  }

  Table finish() {
    if (!layout_) settle_layout();
    const FileHeader& header = table_.header;
    const std::string& name = source_.name();
    if (header.rows == 0) refuse("{} holds no numbers", name);
    if (could_be_one_column_)
      refuse("{}: every line is like 2,5 or 1,200.5, which may be one number or two: {}", name, on_marks);
    if (header.cols < 2 || header.rows < 2) return std::move(table_);
    // No header marks such a column, and only its being whole numbers among fractions gives it away.
    if (counts_from_zero_ && has_fractions_ && layout_->delimiter != ' ') {
      refuse(
          "{}: its first column counts 0, 1, 2 and so on, like an index: save it with index=False or, if "
          "those are values, write them as 0.0, 1.0",
          name);
    }
    if (rises_ && (header.rows > 2 || counts_from_zero_ || layout_->names_columns)) {
      table_.warnings.push_back(fmt::format(
          "{}: its first column of rising whole numbers was read as values: if it is an index, leave it out",
          name));
    }
    return std::move(table_);
  }

 private:
  void at_line(std::int64_t number, auto work) {
    try {
      work();
    } catch (const BadLine& fault) {
      source_.refuse_line(number, fault.what());
    }
  }

  void settle_layout() {
    layout_ = find_layout(opening_);
    could_be_one_column_ = !layout_->has_labels && !layout_->names_columns;
    for (std::size_t k = layout_->first_row; k < opening_.size(); ++k)
      at_line(opening_numbers_[k], [&] { add_row(opening_[k]); });
  }

  void add_row(std::string_view line) {
    FileHeader& header = table_.header;
    split(line, layout_->delimiter, cells_);
    const std::span cells =
        std::span(cells_).subspan(std::min<std::size_t>(layout_->has_labels ? 1 : 0, cells_.size()));
    if (header.rows == 0) {
      if (cells.size() > 1 && cells[0].is_name() && cells[1].is_count(0)) {
        throw BadLine(0,
                      "this may be a header or a labelled row: save it with index=False, or name the column");
      }
      for (const Cell& cell : cells) is_blank_.push_back(cell.is_blank());
      header.cols = std::ranges::count(is_blank_, false);
      starts_with_zero_ = !cells.empty() && cells[0].is_count(0);
    }
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const bool was_blank = k < is_blank_.size() && is_blank_[k];
      if (was_blank && !cells[k].is_blank())
        throw BadLine(0, "a number is missing from this column's first row");
      if (!was_blank) add_number(cells[k]);
    }
    const bool could_be_one = could_be_one_number(line);
    if (cells.empty()) throw BadLine(0, "a number is missing");
    if (cells.size() != is_blank_.size()) {
      throw BadLine(0, fmt::format("{} has {}, but the rows before it have {}{}", excerpt(line),
                                   counted(std::ssize(cells), "number", "numbers"), is_blank_.size(),
                                   could_be_one_column_ ? fmt::format(": {}", on_marks) : ""));
    }
    const std::optional<std::int64_t> number = cells[0].whole_number();
    rises_ = rises_ && number > last_number_;
    last_number_ = number;
    counts_from_zero_ = counts_from_zero_ && number == header.rows;
    has_fractions_ = has_fractions_ || line.find('.') != std::string_view::npos;
    could_be_one_column_ = could_be_one_column_ && could_be_one;
    header.entries += header.cols;
    if (++header.rows <= most_rows_) return;
    throw BadLine(
        0, fmt::format("there are more rows than the {} that {}{}", most_rows_,
                       most_rows_ == max_dimension ? "are the limit" : "the matrix needs",
                       starts_with_zero_
                           ? ". If the first 0 is a column's name from pandas, save it with header=False"
                           : ""));
  }

  void add_number(const Cell& cell) {
    const std::complex<double> value = cell.value(infinities_);
    if (cell.is_complex() && table_.header.field != Field::complex) {
      table_.header.field = Field::complex;
      for (const double real : std::exchange(table_.parts, {}))
        table_.parts.insert(table_.parts.end(), {real, 0});
    }
    table_.parts.push_back(value.real());
    if (table_.header.field == Field::complex) table_.parts.push_back(value.imag());
  }

  const LineSource& source_;
  Infinities infinities_;
  std::int64_t most_rows_;
  Table table_;
  std::vector<std::string> opening_;
  std::vector<std::int64_t> opening_numbers_;
  std::optional<TableLayout> layout_;
  std::vector<Cell> cells_;
  std::vector<bool> is_blank_;  ///< For each of a row's cells.
  /// Of the first column, while it holds whole numbers.
  std::optional<std::int64_t> last_number_;
  bool rises_ = true;
  bool counts_from_zero_ = true;
  bool has_fractions_ = false;
  bool could_be_one_column_ = false;
  bool starts_with_zero_ = false;
};

}  // namespace

Table read_table(LineSource source, Infinities infinities, std::int64_t most_rows) {
  TableParser parser(source, infinities, most_rows);
  std::int64_t lines = 0;
  std::int64_t bytes = 0;
  try {
    for (TextBlock block; source.take(block);) {
      TextCursor cursor(lines == 0 ? without_byte_order_mark(block.text) : block.text);
      for (; !cursor.rest().empty(); cursor.next_line())
        parser.add_line(cursor.rest().substr(0, cursor.rest().find_first_of("\r\n")), ++lines);
      source.check_padding(bytes += std::ssize(block.text), parser.entries(), lines);
      // Growing holds the numbers up to three times over.
      check_memory(fmt::format("{}: its numbers", source.name()), parser.entries(), 3 * sizeof(double));
    }
  } catch (const BadLine& fault) {
    source.refuse_line(lines + 1, fault.what());
  }
  return parser.finish();
}

}  // namespace warpsolve::detail
