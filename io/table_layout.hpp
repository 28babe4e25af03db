// What the first lines of plain columns say of the rest: which are titles, and whether rows begin with
// labels.
#pragma once

#include <span>
#include <string>

namespace warpsolve::detail {

struct TableLayout {
  std::size_t first_row = 0;  ///< Among the lines that were looked at.
  char delimiter = ' ';
  bool has_labels = false;     ///< Each row's first cell, such as the index of pandas or the row names of R.
  bool names_columns = false;  ///< A header has as many names as a row has cells.
};

/// The lines are a file's first that have content.
TableLayout find_layout(std::span<const std::string> lines);

}  // namespace warpsolve::detail
