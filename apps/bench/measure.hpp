#pragma once

#include <functional>
#include <string>
#include <vector>

#include "apps/bench/results.hpp"
#include "apps/workloads/workloads.hpp"

namespace warpsolve::bench {

/// A contender is a back end, `deterministic`, or a layout to force. `on_progress` is called after each
/// workload. Throws Error if any result differs from the literal loop's.
Results measure(const std::vector<workloads::Workload>& workloads, const std::vector<std::string>& contenders,
                const std::function<void(const Results&)>& on_progress);

}  // namespace warpsolve::bench
