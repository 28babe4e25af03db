#include "apps/cli/command.hpp"

#include <utility>

#include "kernels/core/errors.hpp"

namespace warpsolve::cli {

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

void add_options(Command& command, std::span<const detail::Option> options, detail::Settings& settings) {
  for (const detail::Option& option : options) {
    command.arguments.push_back(
        {"--" + std::string(option.name), std::string(option.value_hint), std::string(option.help),
         [&option, &settings](const std::string& text) { option.set(text, settings); }});
  }
}

}  // namespace warpsolve::cli
