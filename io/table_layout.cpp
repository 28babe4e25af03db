#include "io/table_layout.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "io/table_cells.hpp"
#include "io/text_cursor.hpp"

namespace warpsolve::detail {
namespace {

struct Line {
  Line(std::string_view content, std::optional<char> given)
      : delimiter(given.value_or(delimiter_of(content))) {
    split(content, delimiter, cells);
    has_corner = !cells.empty() && (cells[0].text.empty() || (delimiter == ' ' && content.starts_with('\t')));
    std::erase_if(cells, [](const Cell& cell) { return cell.is_blank(); });
    if (has_corner && cells.size() > 1 && cells[0].text.empty()) cells.erase(cells.begin());
  }

  [[nodiscard]] bool is_text() const { return cells.empty() || cells[0].is_name(); }
  [[nodiscard]] bool is_labelled() const {
    return cells.size() > 1 && std::ranges::none_of(std::span(cells).subspan(1), &Cell::is_name);
  }
  /// As pandas names columns that have no names.
  [[nodiscard]] bool counts_columns() const {
    for (std::size_t k = 0; k < cells.size(); ++k) {
      if (!cells[k].is_count(static_cast<std::int64_t>(k))) return false;
    }
    return true;
  }

  char delimiter;
  bool has_corner = false;  ///< Its first cell is empty.
  std::vector<Cell> cells;  ///< Without the blank ones.
};

/// Whether there are several, and each begins with a larger whole number than the last.
bool are_numbered(std::span<const Line> rows) {
  const auto number = [](const Line& row) {
    return row.cells.empty() ? std::nullopt : row.cells[0].whole_number();
  };
  return rows.size() > 1 && number(rows[0]) &&
         std::ranges::adjacent_find(rows, std::greater_equal{}, number) == rows.end();
}

/// Whether the header, if there is one, and the first rows show that rows begin with labels.
bool has_labels(const Line* header, std::span<const Line> rows) {
  const Line& row = rows[0];
  if (row.cells.size() < 2 || (row.has_corner && row.delimiter != ' ')) return false;
  const Cell& first = row.cells[0];
  if (first.is_name() || (first.quoted && !row.cells[1].quoted)) return true;
  if (header == nullptr || header->cells.empty()) return false;
  if (header->cells.size() + 1 == row.cells.size()) {
    const bool is_pandas = header->counts_columns() && (header->has_corner || first.is_count(0));
    if (!header->is_text()) return is_pandas || (header->has_corner && are_numbered(rows));
    return header->has_corner || are_numbered(rows);
  }
  const std::string name = lower_case(header->cells[0].text);
  return header->cells.size() == row.cells.size() && (name == "index" || name == "unnamed: 0");
}

}  // namespace

TableLayout find_layout(std::span<const std::string> lines) {
  // Excel's way to name the delimiter.
  const std::string opening = lines.empty() ? "" : lower_case(lines[0]);
  const std::size_t named = opening.find("sep=");
  std::optional<char> given;
  if (named <= 1 && opening.size() == 2 * named + 5) given = opening[named + 4];
  std::vector<Line> all;
  for (const std::string& line : lines) all.emplace_back(line, given);

  auto row = std::ranges::find_if_not(all, &Line::is_text);
  if (row == all.end()) {
    while (row != all.begin() && std::prev(row)->is_labelled() &&
           std::prev(row)->cells.size() == all.back().cells.size())
      --row;
    // With no header above them, the first of these could be one, such as "name,0".
    if (row == all.begin() && row != all.end() && row->cells[1].is_count(0)) return {0, row->delimiter};
  } else if (all.end() - row > 1 && row[1].cells.size() == row->cells.size() + 1 &&
             (row->has_corner || row->counts_columns()) && has_labels(&*row, {row + 1, all.end()})) {
    ++row;
  }
  if (row == all.end()) return {all.size()};
  const Line* const header = row != all.begin() ? &*std::prev(row) : nullptr;
  const auto first_row = static_cast<std::size_t>(row - all.begin());
  return {first_row, row->delimiter, has_labels(header, {row, all.end()}),
          header != nullptr && header->cells.size() == row->cells.size() &&
              std::ranges::all_of(header->cells, &Cell::is_name) &&
              lines[first_row - 1].find(", ") == std::string::npos};
}

}  // namespace warpsolve::detail
