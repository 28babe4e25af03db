#include <fmt/format.h>

#include <cmath>

#include "apps/report/report.hpp"
#include "io/output_file.hpp"

namespace warpsolve::report {

void write_history(const std::filesystem::path& path, std::span<const ColumnReport> columns) {
  const bool many = columns.size() > 1;
  detail::OutputFile file(path);
  file.write(fmt::format("iteration,residual_norm,normal_residual_norm{}\n", many ? ",column" : ""));
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const std::string column = many ? fmt::format(",{}", j + 1) : "";
    for (const Progress& row : columns[j].summary.history) {
      const std::string normal =
          std::isnan(row.normal_residual_norm) ? "" : fmt::format("{}", row.normal_residual_norm);
      file.write(fmt::format("{},{},{}{}\n", row.iteration, row.residual_norm, normal, column));
    }
  }
  file.commit();
}

}  // namespace warpsolve::report
