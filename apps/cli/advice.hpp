#pragma once

#include <string>
#include <warpsolve/summary.hpp>

namespace warpsolve::cli {

/// What to try next, in flags; empty if the solve needs no second try. `output` is where x went, if anywhere.
std::string advice(const Summary& summary, const SolveOptions& options, const std::string& output);

}  // namespace warpsolve::cli
