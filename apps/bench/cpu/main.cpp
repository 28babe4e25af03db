// warpsolve-bench-cpu: the CPU back end beside the same iteration in Eigen.
#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <optional>

#include "apps/bench/cpu/report.hpp"
#include "kernels/core/thread_pool.hpp"

namespace warpsolve::bench {
namespace {

struct Request {
  std::vector<std::string> names{"standard"};
  double scale = 1;
  std::optional<double> fit;
  bool json = false;
  Conditions conditions{.threads = detail::available_cores()};
};

void describe(CLI::App& app, Request& request) {
  Conditions& conditions = request.conditions;
  app.option_defaults()->always_capture_default();
  app.add_option("workloads", request.names, "Workloads by name, or the sets standard and second");
  app.add_option("--scale", request.scale, "Multiply every workload's entries by about this");
  app.add_option("--fit", request.fit, "Shrink larger workloads to about this many entries, such as 2e7")
      ->check(CLI::Range(1.0, 1e18));
  app.add_option("--threads", conditions.threads, "Threads, on both sides")->check(CLI::Range(1, 1024));
  app.add_option("--repeats", conditions.repeats, "Timings to take the median of")
      ->check(CLI::Range(1, 1000));
  app.add_option("--seconds", conditions.seconds, "The least length of a timing")
      ->check(CLI::Range(0.0, 60.0));
  app.add_option("--layout", conditions.layout, "Force a layout");
  app.add_flag("--cpu-time", conditions.cpu_time, "Count CPU time, for one thread on a busy machine");
  app.add_flag("--json", request.json, "Print JSON instead of a table");
}

std::vector<workloads::Workload> chosen_workloads(const Request& request) {
  std::vector<workloads::Workload> chosen = workloads::find_all(request.names);
  for (workloads::Workload& workload : chosen) {
    const double entries = workloads::shape_of(workload.family).expected_entries;
    workload = workloads::find(workload.name,
                               request.fit ? std::min(request.scale, *request.fit / entries) : request.scale);
  }
  return chosen;
}

void run(const Request& request) {
  const std::vector<workloads::Workload> chosen = chosen_workloads(request);
  std::vector<Comparison> comparisons;
  if (!request.json) std::cout << table_heading() << '\n';
  for (const workloads::Workload& workload : chosen) {
    comparisons.push_back(compare(workload, request.conditions));
    if (!request.json) std::cout << table_row(comparisons.back()) << '\n' << std::flush;
  }
  std::cout << (request.json ? to_json : table_footing)(comparisons, request.conditions) << '\n';
}

}  // namespace
}  // namespace warpsolve::bench

int main(int argc, char** argv) try {
  CLI::App app("Times an iteration of Landweber's method on the CPU, in warpsolve and in Eigen.");
  warpsolve::bench::Request request;
  warpsolve::bench::describe(app, request);
  CLI11_PARSE(app, argc, argv);
  warpsolve::bench::run(request);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "warpsolve-bench-cpu: " << error.what() << '\n';
  return 1;
}
