// A subcommand as plain data, so that only main.cpp compiles the argument parser.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>
#include <warpsolve/scalar.hpp>

#include "io/file_header.hpp"
#include "solver/option_table.hpp"

namespace warpsolve::cli {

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

Command solve_command();
Command info_command();
Command generate_command();
Command convert_command();
Command barrier_command();

Argument file_argument(std::string names, std::string help, std::string& path, bool required = false);
Argument switch_argument(std::string names, std::string help, bool& on);

struct Settings : detail::Settings {
  bool precision_was_given = false;

  /// The narrowest type that holds all these files' values, unless --precision says otherwise. Text and
  /// integers count as double.
  [[nodiscard]] ScalarType scalar_for(std::initializer_list<const detail::FileHeader*> files) const;
};

/// One of detail::setup_options().
Argument setup_argument(std::string_view name, Settings& settings);
void add_setup_options(Command& command, Settings& settings);

/// The files given to options that take an array, by the option's name.
using ArrayFiles = std::map<std::string_view, std::string>;
void add_solve_options(Command& command, Settings& settings, ArrayFiles& files);

constexpr ScalarType scalar_type(bool complex, bool single) {
  if (complex) return single ? ScalarType::complex64 : ScalarType::complex128;
  return single ? ScalarType::float32 : ScalarType::float64;
}

/// Returns use(T{}).
auto with_scalar(ScalarType type, auto use) {
  switch (type) {
    case ScalarType::float32:
      return use(float{});
    case ScalarType::float64:
      return use(double{});
    case ScalarType::complex64:
      return use(std::complex<float>{});
    case ScalarType::complex128:
      break;
  }
  return use(std::complex<double>{});
}

}  // namespace warpsolve::cli
