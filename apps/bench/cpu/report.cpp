#include "apps/bench/cpu/report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace warpsolve::bench {
namespace {

double geometric_mean(const std::vector<Comparison>& comparisons) {
  double logarithms = 0;
  for (const Comparison& comparison : comparisons) logarithms += std::log(comparison.ratio());
  return std::exp(logarithms / static_cast<double>(comparisons.size()));
}

const char* clock_name(const Conditions& conditions) {
  return conditions.cpu_time ? "CPU time" : "wall clock";
}

}  // namespace

std::string table_heading() {
  return fmt::format("{:<14} {:<10} {:>10} {:<9} {:>10} {:>12} {:>6} {:>9} {:>8} {:>10}", "workload",
                     "scalar", "entries", "layout", "Eigen us", "warpsolve us", "ratio", "set-up ms", "MB",
                     "difference");
}

std::string table_row(const Comparison& c) {
  return fmt::format("{:<14} {:<10} {:>10} {:<9} {:>10.1f} {:>12.1f} {:>6.2f} {:>9.1f} {:>8.1f} {:>10.0e}",
                     c.name, to_string(c.setup.scalar), c.setup.nnz,
                     c.setup.plan.substr(0, c.setup.plan.find(':')), 1e6 * c.eigen_seconds,
                     1e6 * c.warpsolve_seconds, c.ratio(), 1e3 * c.setup.seconds,
                     1e-6 * static_cast<double>(c.setup.matrix_bytes), c.difference);
}

std::string table_footing(const std::vector<Comparison>& comparisons, const Conditions& conditions) {
  return fmt::format("geometric mean {:.2f}; {}, threads: {}; {} for an iteration, median of {}",
                     geometric_mean(comparisons), comparisons.front().setup.device, conditions.threads,
                     clock_name(conditions), conditions.repeats);
}

std::string to_json(const std::vector<Comparison>& comparisons, const Conditions& conditions) {
  nlohmann::ordered_json report{{"processor", comparisons.front().setup.device},
                                {"threads", conditions.threads},
                                {"clock", clock_name(conditions)},
                                {"repeats", conditions.repeats},
                                {"geometric_mean", geometric_mean(comparisons)}};
  for (const Comparison& c : comparisons) {
    report["workloads"].push_back({{"name", c.name},
                                   {"scalar", to_string(c.setup.scalar)},
                                   {"rows", c.setup.rows},
                                   {"cols", c.setup.cols},
                                   {"nnz", c.setup.nnz},
                                   {"plan", c.setup.plan},
                                   {"iterations", c.iterations},
                                   {"eigen_seconds", c.eigen_seconds},
                                   {"warpsolve_seconds", c.warpsolve_seconds},
                                   {"ratio", c.ratio()},
                                   {"setup_seconds", c.setup.seconds},
                                   {"matrix_bytes", c.setup.matrix_bytes},
                                   {"difference", c.difference}});
  }
  return report.dump(2);
}

}  // namespace warpsolve::bench
