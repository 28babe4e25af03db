// Plain columns of numbers, as NumPy, pandas, R, MATLAB and spreadsheets write them.
#pragma once

#include <string>
#include <vector>

#include "io/file_header.hpp"
#include "io/line_source.hpp"

namespace warpsolve::detail {

struct Table {
  FileHeader header;
  std::vector<double> parts;  ///< Row after row, two for each number if any is complex.
  std::vector<std::string> warnings{};
};

/// Reads it all, as only its end tells its shape.
Table read_table(LineSource source, Infinities infinities, std::int64_t most_rows);

}  // namespace warpsolve::detail
