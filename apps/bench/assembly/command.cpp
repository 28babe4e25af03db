#include "apps/bench/assembly/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "apps/bench/assembly/contests.hpp"
#include "apps/bench/baselines.hpp"
#include "apps/bench/fixture.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::bench::assembly {
namespace {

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

void run_command(const std::vector<std::string>& names) {
  std::vector<Contest> chosen = names.empty() ? contests() : std::vector<Contest>{};
  for (const std::string& name : names) chosen.push_back(find_contest(name));
  Card card;
  const double bandwidth = read_bandwidth(card.memory());
  fmt::print("{}, reading {:.2f} TB/s.\n{:<46}{:>12}{:>11}{:>10}\n", card.name(), 1e-12 * bandwidth, "",
             "microseconds", "bandwidth", "relative");
  for (const Contest& contest : chosen) {
    for (const Race& race : contest.run(card.memory())) print(race, bandwidth);
  }
}

}  // namespace warpsolve::bench::assembly
