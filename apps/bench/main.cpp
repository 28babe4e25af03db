// warpsolve-bench: Landweber on the GPU, beside the cuSPARSE loops and the memory's floors.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>
#include <warpsolve/error.hpp>

#include "apps/bench/cones/command.hpp"
#include "apps/bench/measure.hpp"
#include "apps/bench/tables.hpp"

namespace {

using namespace warpsolve;

std::vector<workloads::Workload> chosen_workloads(const std::vector<std::string>& names, double scale) {
  std::vector<workloads::Workload> chosen;
  for (const std::string& name : names) {
    const auto named = name == "standard" ? workloads::standard_set(scale)
                       : name == "second" ? workloads::second_set(scale)
                                          : std::vector{workloads::find(name, scale)};
    chosen.insert(chosen.end(), named.begin(), named.end());
  }
  return chosen;
}

int run(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "cones") {
    bench::cones::run_command({argv + 2, argv + argc});
    return 0;
  }
  std::vector<std::string> names{"standard"};
  std::vector<std::string> contenders{"cuda", "cusparse"};
  double scale = 1;
  bool json = false;
  CLI::App app("Times an iteration of Landweber on the GPU, beside the literal and the tuned cuSPARSE loop.");
  app.add_option("workloads", names, "Workloads by name, or the sets standard and second")
      ->capture_default_str();
  app.add_option("-c,--contenders", contenders, "auto, cuda, cusparse, deterministic, or layouts to force")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->capture_default_str();
  app.add_option("--scale", scale, "Multiply each workload's entries by about this");
  app.add_flag("--json", json, "Print the results as JSON, and the table on stderr");
  app.footer("'warpsolve-bench cones --help' describes the benchmark of second-order cones.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  std::ostream& table = json ? std::cerr : std::cout;
  const bench::Results results =
      bench::measure(chosen_workloads(names, scale), contenders, [&](const bench::Results& so_far) {
        if (so_far.workloads.size() == 1) table << bench::heading(so_far);
        table << bench::rows_of(so_far.workloads.back()) << std::flush;
      });
  table << bench::geometric_means(results);
  if (json) std::cout << bench::to_json(results);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "warpsolve-bench: " << error.what() << '\n';
    const auto* ours = dynamic_cast<const Error*>(&error);
    return ours != nullptr && ours->kind() == ErrorKind::invalid_input ? 2 : 3;
  }
}
