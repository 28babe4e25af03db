#pragma once

#include <string>
#include <vector>

namespace warpsolve::bench::cones {

/// `warpsolve-bench cones`. With no names, it runs the usual ones.
void run_command(const std::vector<std::string>& names, bool all_operations);

}  // namespace warpsolve::bench::cones
