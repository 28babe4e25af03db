#include "apps/cli/command.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

/// A value wins over a file of the same name, which can be given as ./NAME.
Argument value_or_file_argument(const detail::Option& option, detail::Settings& settings, ArrayFiles& files) {
  const auto set = [&option, &settings, &files](const std::string& text) {
    if (option.recognises(text)) {
      option.set(text, settings);
      return;
    }
    std::error_code error;
    if (text != "-" && !std::filesystem::exists(text, error) && !error) {
      detail::refuse("'{}' is neither {} nor an existing file", text,
                     option.value_hint == "V" ? "a number" : option.value_hint);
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

void add_options(Command& command, std::span<const detail::Option> options, detail::Settings& settings,
                 ArrayFiles* files) {
  for (const detail::Option& option : options) {
    if (option.takes_array && files != nullptr) {
      command.arguments.push_back(value_or_file_argument(option, settings, *files));
      continue;
    }
    command.arguments.push_back(
        {"--" + std::string(option.name), std::string(option.value_hint), std::string(option.help),
         [&option, &settings](const std::string& text) { option.set(text, settings); }});
  }
}

}  // namespace warpsolve::cli
