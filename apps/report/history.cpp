#include <fmt/core.h>

#include "apps/report/report.hpp"
#include "io/output_file.hpp"

namespace warpsolve::report {

void write_history(const std::filesystem::path& path, std::span<const Progress> history) {
  detail::OutputFile file(path);
  file.write("iteration,residual_norm,normal_residual_norm\n");
  for (const Progress& row : history) {
    file.write(fmt::format("{},{},{}\n", row.iteration, row.residual_norm, row.normal_residual_norm));
  }
  file.commit();
}

}  // namespace warpsolve::report
