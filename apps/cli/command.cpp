#include "apps/cli/command.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

Argument value_argument(const detail::Option& option, Settings& settings) {
  return {"--" + std::string(option.name), std::string(option.value_hint), std::string(option.help),
          [&option, &settings](const std::string& text) { settings.set(option, text); }};
}

/// A value wins over a file of the same name, which can be given as ./NAME.
Argument value_or_file_argument(const detail::Option& option, Settings& settings, ArrayFiles& files) {
  const auto set = [&option, &settings, &files](const std::string& text) {
    if (option.recognises(text)) {
      settings.set(option, text);
      return;
    }
    std::error_code error;
    if (text != "-" && !std::filesystem::exists(text, error) && !error) {
      // A hint is a letter that stands for a number, or else words with a bar between.
      std::string values(option.value_hint.size() == 1 ? "a number" : option.value_hint);
      if (const std::size_t bar = values.find('|'); bar != std::string::npos) values.replace(bar, 1, " nor ");
      detail::refuse("'{}' is neither {} nor an existing file", text, values);
    }
    files[option.name] = text;
  };
  return {fmt::format("--{}", option.name), fmt::format("{}|FILE", option.value_hint),
          std::string(option.help), set};
}

}  // namespace

Argument file_argument(std::string names, std::string help, std::string& path, bool required) {
  // An unset shell variable must not pass for leaving the file out.
  const auto set = [&path](const std::string& text) {
    if (text.empty()) detail::refuse("the file name is empty");
    path = text;
  };
  return {std::move(names), "FILE", std::move(help), set, required};
}

Argument switch_argument(std::string names, std::string help, bool& on) {
  return {std::move(names), "", std::move(help), [&on](const std::string&) { on = true; }};
}

Argument setup_argument(std::string_view name, Settings& settings) {
  Argument argument = value_argument(inputs::setup_option(name), settings);
  if (name == "precision") argument.help = inputs::precision_help;
  return argument;
}

void add_setup_options(Command& command, Settings& settings) {
  for (const detail::Option& option : detail::setup_options()) {
    command.arguments.push_back(setup_argument(option.name, settings));
  }
}

void add_solve_options(Command& command, Settings& settings, ArrayFiles& files) {
  for (const detail::Option& option : detail::solve_options()) {
    command.arguments.push_back(option.takes_array ? value_or_file_argument(option, settings, files)
                                                   : value_argument(option, settings));
  }
}

}  // namespace warpsolve::cli
