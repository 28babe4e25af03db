#pragma once

#include <string>
#include <vector>

namespace warpsolve::bench::cones {

/// `warpsolve-bench cones`, given the arguments after that word.
void run_command(std::vector<std::string> arguments);

}  // namespace warpsolve::bench::cones
