#include "solver/option_table.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

using Text = std::string_view;

std::optional<double> as_number(Text text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] =
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (error != std::errc{} || end != std::to_address(text.end()) || !std::isfinite(value))
    return std::nullopt;
  return value;
}

/// Also takes 1e6. Below 2^53 a double holds every whole number.
template <class Integer>
Integer parse_count(Text text) {
  const double value = parse_number(text);
  if (value != std::floor(value)) refuse("'{}' is not a whole number", text);
  if (std::abs(value) > std::min(static_cast<double>(std::numeric_limits<Integer>::max()), 0x1p53 - 1)) {
    refuse("'{}' is out of range", text);
  }
  return static_cast<Integer>(value);
}

std::optional<double> parse_number_or(Text word, Text text) {
  if (text == word) return std::nullopt;
  const std::optional<double> value = as_number(text);
  if (!value) refuse("'{}' is neither '{}' nor a finite number", text, word);
  return value;
}

/// Returns whether the text is `yes`.
bool parse_either(Text yes, Text no, Text text) {
  if (text != yes && text != no) refuse("'{}' is neither '{}' nor '{}'", text, yes, no);
  return text == yes;
}

template <class Choice>
Choice parse_choice(std::initializer_list<Choice> choices, Text text) {
  std::string names;
  for (const Choice choice : choices) {
    if (text == to_string(choice)) return choice;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", to_string(choice));
  }
  refuse("'{}' is not one of {}", text, names);
}

constexpr std::array setup_table{
    Option{"backend", "auto|cpu|cusparse|cuda",
           "Where to compute. auto takes a GPU if there is one and the matrix repays starting it",
           [](Text text, Settings& s) {
             s.solver.backend =
                 parse_choice({Backend::automatic, Backend::cpu, Backend::cusparse, Backend::cuda}, text);
           }},
    Option{"precision", "single|double", "The working precision (double)",
           [](Text text, Settings& s) { s.single_precision = parse_either("single", "double", text); }},
    Option{"threads", "N", "CPU threads (one for each core)",
           [](Text text, Settings& s) { s.solver.threads = parse_count<int>(text); }},
    Option{"deterministic", "", "The same bits on every run, for a given device, thread count and build",
           [](Text text, Settings& s) { s.solver.deterministic = parse_either("true", "false", text); }},
};

constexpr std::array solve_table{
    Option{"method", "auto|landweber", "The iterative method (auto). The report names the choice",
           [](Text text, Settings& s) {
             s.solve.method = parse_choice({Method::automatic, Method::landweber}, text);
           }},
    Option{"tol", "T", "Stop when |r| <= T |b| or |A^H r| <= T |A| |r| (1e-10 in double, 1e-5 in single)",
           [](Text text, Settings& s) { s.solve.tolerance = parse_number(text); }},
    Option{"max-iterations", "N", "Give up after N iterations (100000)",
           [](Text text, Settings& s) { s.solve.max_iterations = parse_count<std::int64_t>(text); }},
    Option{"iterations", "N", "Run exactly N iterations, whatever the tolerance and the iteration limit",
           [](Text text, Settings& s) { s.solve.iterations = parse_count<std::int64_t>(text); }},
    Option{"time-limit", "SECONDS", "Give up after this much solving time",
           [](Text text, Settings& s) { s.solve.time_limit = parse_number(text); }},
    Option{"step", "auto|W", "Landweber's step. auto, the default, is safely below 1 / |A|^2",
           [](Text text, Settings& s) { s.solve.step = parse_number_or("auto", text); }},
    Option{"momentum", "nesterov|BETA",
           "Nesterov's with restarts, the default, or a constant in [0, 1); 0 is plain Landweber",
           [](Text text, Settings& s) { s.solve.momentum = parse_number_or("nesterov", text); }},
};

}  // namespace

void Option::set(std::string_view text, Settings& settings) const {
  assign(text, settings);
  settings.solver.validate();
  settings.solve.validate();
}

std::span<const Option> setup_options() { return setup_table; }
std::span<const Option> solve_options() { return solve_table; }

double parse_number(std::string_view text) {
  const std::optional<double> value = as_number(text);
  if (!value) refuse("'{}' is not a finite number", text);
  return *value;
}

}  // namespace warpsolve::detail
