// The benchmarks of many right-hand sides, LSMR, CG and GMRES. Each throws Error if a result fails its check.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warpsolve/options.hpp>

#include "apps/workloads/workloads.hpp"

namespace warpsolve::bench {

class Card;

struct Figure {
  std::string name;
  double value;
  bool is_ratio = false;  ///< Those are given geometric means.
};

struct MethodResult {
  std::string workload;
  std::string plan;
  std::vector<Figure> figures;
};

struct MethodBenchmark {
  std::string_view name;
  std::string_view description;
  std::vector<std::string> usual_workloads;
  MethodResult (*run)(const workloads::Workload& workload, Backend backend, Card& card);
};

std::span<const MethodBenchmark> method_benchmarks();

/// On a real square matrix from a file.
MethodResult time_gmres(const std::filesystem::path& file, Backend backend, Card& card);

}  // namespace warpsolve::bench
