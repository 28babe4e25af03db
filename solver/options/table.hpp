// The options that users give as text, described once for every front end.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <warpsolve/options.hpp>

namespace warpsolve::detail {

struct Settings {
  SolverOptions solver{};
  SolveOptions solve{};
  bool single_precision = false;
};

struct Option {
  std::string_view name;
  std::string_view value_hint;  ///< Empty for a switch, whose values are "true" and "false".
  std::string_view help;
  void (*assign)(std::string_view text, Settings& settings);
  /// A front end also takes an array for it, in its own way, and puts that in Settings::solve itself.
  bool takes_array = false;

  /// Whether the text has the form of a value, in range or not.
  [[nodiscard]] bool recognises(std::string_view text) const;
  /// Throws Error unless the whole text is a value in range, whatever the other options are:
  /// SolveOptions::validate() judges their combination, once all are set. The caller adds the name, in its
  /// own spelling.
  void set(std::string_view text, Settings& settings) const;
};

/// What is fixed when a matrix is prepared.
std::span<const Option> setup_options();
/// What may change from one solve to the next.
std::span<const Option> solve_options();
/// What only a caller of the library chooses; the command line works these out itself.
std::span<const Option> library_options();

/// A finite decimal number and nothing else. Throws Error.
double parse_number(std::string_view text);

}  // namespace warpsolve::detail
