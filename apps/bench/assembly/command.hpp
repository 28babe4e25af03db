#pragma once

#include <string>
#include <vector>

namespace warpsolve::bench::assembly {

/// `warpsolve-bench assembly`. With no names, it runs the usual ones.
void run_command(const std::vector<std::string>& names);

}  // namespace warpsolve::bench::assembly
