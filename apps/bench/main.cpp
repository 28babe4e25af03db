// warpsolve-bench: the methods on the GPU, beside the cuSPARSE loops and the memory's floors.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>
#include <warpsolve/error.hpp>

#include "apps/bench/assembly/command.hpp"
#include "apps/bench/cones/command.hpp"
#include "apps/bench/fixture.hpp"
#include "apps/bench/measure.hpp"
#include "apps/bench/tables.hpp"

namespace {

using namespace warpsolve;

/// The exit code, if there is nothing to run.
std::optional<int> parse(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return std::nullopt;
}

/// The arguments that every benchmark of workloads takes.
struct Command {
  Command(const std::string& description, const std::string& program, std::vector<std::string> usual)
      : app(description, program), names(std::move(usual)) {
    app.add_option("workloads", names, "Workloads by name, the sets standard and second, or mixed-FIRST-LAST")
        ->capture_default_str();
    app.add_option("--scale", scale, "Multiply each workload's entries by about this");
    app.add_flag("--json", json, "Print the results as JSON, and the table on stderr");
  }

  [[nodiscard]] std::ostream& table() const { return json ? std::cerr : std::cout; }

  CLI::App app;
  std::vector<std::string> names;
  double scale = 1;
  bool json = false;
};

template <class Subject>
int print_each(const std::vector<Subject>& subjects, bool json, const auto& run) {
  std::ostream& table = json ? std::cerr : std::cout;
  bench::Card card;
  std::vector<bench::MethodResult> results;
  for (const Subject& subject : subjects) {
    results.push_back(run(subject, card));
    if (results.size() == 1) table << bench::heading(card.name(), results[0]);
    table << bench::row_of(results.back()) << std::flush;
  }
  table << bench::geometric_means(results);
  if (json) std::cout << bench::to_json(card.name(), results);
  return 0;
}

int run_method(const bench::MethodBenchmark& benchmark, int argc, char** argv) {
  Command command(std::string(benchmark.description), "warpsolve-bench " + std::string(benchmark.name),
                  benchmark.usual_workloads);
  bool cusparse = false;
  command.app.add_flag("--cusparse", cusparse, "Time the cusparse back end rather than cuda");
  if (const auto code = parse(command.app, argc, argv)) return *code;
  return print_each(workloads::find_all(command.names, command.scale), command.json,
                    [&](const workloads::Workload& workload, bench::Card& card) {
                      return benchmark.run(workload, cusparse ? Backend::cusparse : Backend::cuda, card);
                    });
}

int run_gmres(int argc, char** argv) {
  CLI::App app("An iteration of GMRES(30), beside three graphs of cuSPARSE and cuBLAS",
               "warpsolve-bench gmres");
  std::vector<std::string> files;
  bool json = false;
  app.add_option("files", files, "Real square matrices")->required();
  app.add_flag("--json", json, "Print the results as JSON, and the table on stderr");
  if (const auto code = parse(app, argc, argv)) return *code;
  return print_each(files, json, [](const std::string& file, bench::Card& card) {
    return bench::time_gmres(file, Backend::cuda, card);
  });
}

int run_landweber(int argc, char** argv) {
  Command command(
      "Times an iteration of Landweber on the GPU, beside the literal and the tuned cuSPARSE loop.",
      "warpsolve-bench", {"standard"});
  bench::Contenders contenders{{"cuda", "cusparse"}};
  command.app.add_flag("--quick", contenders.quick, "Shorter solves, and no literal loop or Nesterov");
  command.app
      .add_option("-c,--contenders", contenders.names,
                  "auto, cuda, cusparse, deterministic, or layouts to force")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->capture_default_str();
  command.app.footer(
      "A workload may also be a matrix's file. The other benchmarks are many, lsmr, cg, gmres, tv, real, "
      "subsets, cones and "
      "assembly: see 'warpsolve-bench NAME "
      "--help'.");
  if (const auto code = parse(command.app, argc, argv)) return *code;
  std::vector<bench::Source> sources;
  for (const std::string& name : command.names) {
    if (std::filesystem::path(name).has_extension()) {
      sources.emplace_back(name);
    } else {
      std::ranges::copy(workloads::find_all({name}, command.scale), std::back_inserter(sources));
    }
  }
  const bench::Results results = bench::measure(sources, contenders, [&](const bench::Results& so_far) {
    if (so_far.workloads.size() == 1) command.table() << bench::heading(so_far);
    command.table() << bench::rows_of(so_far.workloads.back()) << std::flush;
  });
  command.table() << bench::geometric_means(results);
  if (command.json) std::cout << bench::to_json(results);
  return 0;
}

int run_cones(int argc, char** argv) {
  CLI::App app(
      "Times the barrier's values, gradient and total on the GPU, beside a thread-per-cone kernel and the "
      "CPU.",
      "warpsolve-bench cones");
  std::vector<std::string> cases;
  bool operations = false;
  app.add_option("cases", cases, "small, mix, mix-short or a cone size, in double; add -float for float");
  app.add_flag("--operations", operations, "Time the other operations too");
  if (const auto code = parse(app, argc, argv)) return *code;
  bench::cones::run_command(cases, operations);
  return 0;
}

int run_assembly(int argc, char** argv) {
  CLI::App app(
      "Times the assembly of matrices on the GPU, beside cuSPARSE, the CUDA runtime and plain kernels.",
      "warpsolve-bench assembly");
  std::vector<std::string> contests;
  app.add_option("contests", contests, "threshold, triplets, pack, fill or others; by default all");
  if (const auto code = parse(app, argc, argv)) return *code;
  bench::assembly::run_command(contests);
  return 0;
}

int run(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (first == "gmres") return run_gmres(argc - 1, argv + 1);
  if (first == "cones") return run_cones(argc - 1, argv + 1);
  if (first == "assembly") return run_assembly(argc - 1, argv + 1);
  for (const bench::MethodBenchmark& benchmark : bench::method_benchmarks()) {
    if (first == benchmark.name) return run_method(benchmark, argc - 1, argv + 1);
  }
  return run_landweber(argc, argv);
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
