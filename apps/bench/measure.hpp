#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "apps/bench/results.hpp"
#include "apps/workloads/workloads.hpp"

namespace warpsolve::bench {

/// A file is timed in double precision.
using Source = std::variant<workloads::Workload, std::filesystem::path>;

struct Contenders {
  std::vector<std::string> names;  ///< Each is a back end, `deterministic`, or a layout to force.
  bool quick = false;              ///< Shorter solves, and no literal loop or Nesterov.
};

/// `on_progress` is called after each matrix. Throws Error if any result differs from a baseline's.
Results measure(const std::vector<Source>& sources, const Contenders& contenders,
                const std::function<void(const Results&)>& on_progress);

}  // namespace warpsolve::bench
