// A subcommand as plain data, so that only program.cpp compiles the argument parser.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "apps/inputs/settings.hpp"
#include "kernels/core/with_scalar.hpp"

namespace warpsolve::cli {

using detail::with_scalar;
using inputs::Settings;

enum class Exit : std::uint8_t { answer = 0, no_answer = 1, bad_input = 2, system_failure = 3 };

struct Argument {
  std::string names;       ///< "A" for a positional, "-o,--output" for an option.
  std::string value_hint;  ///< Empty for a switch.
  std::string help;
  std::function<void(const std::string&)> set;
  bool required = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::string epilogue;
  std::vector<Argument> arguments;
  std::function<Exit()> run;  ///< Owns what the arguments set.
};

class Processes;

Command solve_command(Processes& processes);
Command info_command();
Command generate_command();
Command convert_command();
Command barrier_command();
Command serve_command();

Argument file_argument(std::string names, std::string help, std::string& path, bool required = false);
Argument switch_argument(std::string names, std::string help, bool& on);

/// One of detail::setup_options().
Argument setup_argument(std::string_view name, Settings& settings);
void add_setup_options(Command& command, Settings& settings);

/// The files given to options that take an array, by the option's name.
using ArrayFiles = std::map<std::string_view, std::string>;
void add_solve_options(Command& command, Settings& settings, ArrayFiles& files);

}  // namespace warpsolve::cli
