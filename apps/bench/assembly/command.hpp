#pragma once

#include <string>
#include <vector>

namespace warpsolve::bench::assembly {

/// `warpsolve-bench assembly`, given the arguments after that word.
void run_command(std::vector<std::string> arguments);

}  // namespace warpsolve::bench::assembly
