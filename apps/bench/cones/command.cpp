#include "apps/bench/cones/command.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <warpsolve/devices.hpp>

#include "apps/bench/baselines.hpp"
#include "apps/bench/cones/measure.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::bench::cones {
namespace {

constexpr const char* usage =
    "Times the barrier's values, gradient and total on the GPU, beside a thread-per-cone kernel and the "
    "CPU.\n"
    "Usage: warpsolve-bench cones [--operations] [CASE...]\n\n"
    "  CASE          small, mix, mix-short or a cone size, in double; add -float for float\n"
    "  --operations  Time the other operations too\n";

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

void run_command(std::vector<std::string> arguments) {
  if (std::erase(arguments, "--help") + std::erase(arguments, "-h") > 0) {
    fmt::print("{}", usage);
    return;
  }
  const bool all_operations = std::erase(arguments, "--operations") > 0;
  const std::vector<Case> cases = find_cases(arguments);
  const Devices devices = find_devices();
  if (devices.gpus.empty()) detail::refuse("the cones' benchmark needs a GPU: {}", devices.why_no_gpu);
  const detail::cuda::DeviceScope scope(devices.gpus[0].index);
  const auto stream = detail::cuda::make_stream();
  detail::cuda::Allocator memory(stream.get());
  const double bandwidth = read_bandwidth(memory);
  fmt::print("{}, reading {:.2f} TB/s; {}, {} threads. Microseconds a call.\n", devices.gpus[0].name,
             1e-12 * bandwidth, devices.cpu_name, devices.cpu_threads);
  fmt::print("{:<16}{:>10}{:>10}{:>11}{:>11}{:>17}{:>10}\n", "case", "cones", "device", "bandwidth",
             "with wait", "thread per cone", "CPU");
  for (const Case& which : cases) print_rows(which.name, measure(which, all_operations, memory), bandwidth);
}

}  // namespace warpsolve::bench::cones
