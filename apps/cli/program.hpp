#pragma once

#include <span>

#include "apps/cli/command.hpp"
#include "kernels/core/ranks.hpp"

namespace warpsolve::cli {

/// Parses the arguments, runs the command that they name, and reports what it throws. A lone command is the
/// whole program, with no subcommand.
Exit run_program(const std::string& name, std::span<const Command> commands, std::span<char*> arguments,
                 detail::Ranks& ranks) noexcept;

}  // namespace warpsolve::cli
