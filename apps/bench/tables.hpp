// The benchmark's results as text and as JSON.
#pragma once

#include <string>

#include "apps/bench/methods.hpp"
#include "apps/bench/results.hpp"

namespace warpsolve::bench {

std::string heading(const Results& results);
std::string rows_of(const WorkloadResult& workload);
std::string geometric_means(const Results& results);
std::string to_json(const Results& results);

std::string heading(const std::string& device, const MethodResult& first);
std::string row_of(const MethodResult& result);
std::string geometric_means(const std::vector<MethodResult>& results);
std::string to_json(const std::string& device, const std::vector<MethodResult>& results);

}  // namespace warpsolve::bench
