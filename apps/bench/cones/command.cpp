#include "apps/bench/cones/command.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <warpsolve/devices.hpp>

#include "apps/bench/baselines.hpp"
#include "apps/bench/cones/measure.hpp"
#include "apps/bench/fixture.hpp"

namespace warpsolve::bench::cones {
namespace {

void print_rows(const std::string& name, const Measurement& result, double bandwidth) {
  const auto figures = [&](const Timing& timing) {
    return fmt::format("{:>10.1f}{:>10.0f}%", 1e6 * timing.seconds,
                       100 * timing.bytes / timing.seconds / bandwidth);
  };
  fmt::print("{:<16}{:>10}{}{:>11.1f}{:>17.1f}{:>10.0f}\n", name, result.cones, figures(result.barrier),
             1e6 * result.seconds_with_wait, 1e6 * result.thread_per_cone_seconds, 1e6 * result.cpu_seconds);
  for (const Timing& timing : result.operations) fmt::print("  {:<24}{}\n", timing.name, figures(timing));
  std::fflush(stdout);
}

}  // namespace

void run_command(const std::vector<std::string>& names, bool all_operations) {
  const std::vector<Case> cases = find_cases(names);
  const Devices devices = find_devices();
  Card card;
  const double bandwidth = read_bandwidth(card.memory());
  fmt::print("{}, reading {:.2f} TB/s; {}, {} threads. Microseconds a call.\n", card.name(),
             1e-12 * bandwidth, devices.cpu_name, devices.cpu_threads);
  fmt::print("{:<16}{:>10}{:>10}{:>11}{:>11}{:>17}{:>10}\n", "case", "cones", "device", "bandwidth",
             "with wait", "thread per cone", "CPU");
  for (const Case& which : cases)
    print_rows(which.name, measure(which, all_operations, card.memory()), bandwidth);
}

}  // namespace warpsolve::bench::cones
