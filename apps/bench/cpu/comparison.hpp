// Times one workload in warpsolve and in Eigen.
#pragma once

#include <cstdint>
#include <string>
#include <warpsolve/summary.hpp>

#include "apps/workloads/workloads.hpp"

namespace warpsolve::bench {

struct Conditions {
  int threads = 1;
  int repeats = 5;
  double seconds = 0.1;   ///< The least that one of warpsolve's timed solves should take.
  bool cpu_time = false;  ///< The process's CPU time, in place of the wall clock.
  std::string layout{};   ///< Empty lets the planner choose.
};

struct Comparison {
  std::string name;
  Setup setup;
  std::int64_t iterations = 0;
  double difference = 0;     ///< Between the two answers, relative to their norm.
  double eigen_seconds = 0;  ///< An iteration, as is the next.
  double warpsolve_seconds = 0;

  [[nodiscard]] double ratio() const { return eigen_seconds / warpsolve_seconds; }
};

/// Throws, before timing anything, if the answers disagree.
Comparison compare(const workloads::Workload& workload, const Conditions& conditions);

}  // namespace warpsolve::bench
