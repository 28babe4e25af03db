#include "apps/bench/assembly/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <warpsolve/devices.hpp>

#include "apps/bench/assembly/contests.hpp"
#include "apps/bench/baselines.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::bench::assembly {
namespace {

constexpr const char* usage =
    "Times the assembly of matrices on the GPU, beside cuSPARSE, the CUDA runtime and plain kernels.\n"
    "Usage: warpsolve-bench assembly [CONTEST...]\n\n"
    "  CONTEST  threshold, triplets, pack, fill or others; by default all\n";

const Contest& find_contest(const std::string& name) {
  const auto found = std::ranges::find(contests(), name, &Contest::name);
  if (found == contests().end())
    detail::refuse("there is no contest '{}': see 'warpsolve-bench assembly --help'", name);
  return *found;
}

void print(const Race& race, double bandwidth) {
  fmt::print("{}\n", race.title);
  for (const Timing& timing : race.timings) {
    const std::string share =
        race.bytes > 0 ? fmt::format("{:.1f}%", 100 * race.bytes / timing.seconds / bandwidth) : "";
    fmt::print("  {:<44}{:>12.1f}{:>11}{:>10.2f}\n", timing.name, 1e6 * timing.seconds, share,
               timing.seconds / race.timings[0].seconds);
  }
  std::fflush(stdout);
}

}  // namespace

void run_command(std::vector<std::string> arguments) {
  if (std::erase(arguments, "--help") + std::erase(arguments, "-h") > 0) {
    fmt::print("{}", usage);
    return;
  }
  std::vector<Contest> chosen = arguments.empty() ? contests() : std::vector<Contest>{};
  for (const std::string& name : arguments) chosen.push_back(find_contest(name));
  const Devices devices = find_devices();
  if (devices.gpus.empty()) detail::refuse("the assembly benchmark needs a GPU: {}", devices.why_no_gpu);
  const detail::cuda::DeviceScope scope(devices.gpus[0].index);
  const auto stream = detail::cuda::make_stream();
  detail::cuda::Allocator memory(stream.get());
  const double bandwidth = read_bandwidth(memory);
  fmt::print("{}, reading {:.2f} TB/s.\n{:<46}{:>12}{:>11}{:>10}\n", devices.gpus[0].name, 1e-12 * bandwidth,
             "", "microseconds", "bandwidth", "relative");
  for (const Contest& contest : chosen) {
    for (const Race& race : contest.run(memory)) print(race, bandwidth);
  }
}

}  // namespace warpsolve::bench::assembly
