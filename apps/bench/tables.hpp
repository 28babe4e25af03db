// The benchmark's results as text and as JSON.
#pragma once

#include <string>

#include "apps/bench/results.hpp"

namespace warpsolve::bench {

std::string heading(const Results& results);
std::string rows_of(const WorkloadResult& workload);
std::string geometric_means(const Results& results);
std::string to_json(const Results& results);

}  // namespace warpsolve::bench
