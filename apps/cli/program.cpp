#include "apps/cli/program.hpp"

#include <CLI/CLI.hpp>
#include <csignal>
#include <new>
#include <sstream>
#include <string>
#include <warpsolve/devices.hpp>
#include <warpsolve/error.hpp>

#include "apps/cli/console.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

void declare(CLI::App& parser, const Argument& argument) {
  const auto set = [&argument](const std::string& text) {
    try {
      argument.set(text);
    } catch (const Error& error) {
      throw Error(error.kind(), argument.names + ": " + error.what());
    }
  };
  if (argument.value_hint.empty()) {
    parser.add_flag_callback(argument.names, [set] { set("true"); }, argument.help)->disable_flag_override();
  } else {
    parser.add_option_function<std::string>(argument.names, set, argument.help)
        ->type_name(argument.value_hint)
        ->required(argument.required);
  }
}

void require_same_course(detail::Ranks& ranks, bool runs) {
  if (!ranks.agree(runs ? 1 : 0)) detail::refuse("only some ranks were given --help or --version");
}

Exit parse_and_run(const std::string& name, std::span<const Command> commands, std::span<char*> arguments,
                   detail::Ranks& ranks) {
  const bool lone = commands.size() == 1;
  CLI::App parser(lone ? commands[0].summary : "Sparse iterative solving on GPUs and CPUs.", name);
  parser.set_version_flag("--version", name + " " + std::string(version()));
  parser.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App* own = lone ? &parser : parser.add_subcommand(command.name, command.summary);
    own->footer(command.epilogue);
    for (const Argument& argument : command.arguments) declare(*own, argument);
  }
  if (!lone) parser.footer("'" + name + " SUBCOMMAND --help' lists its options.");

  try {
    parser.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& request) {
    require_same_course(ranks, false);
    std::ostringstream text;
    parser.exit(request, text);
    print_result(text.str());
    return Exit::answer;
  } catch (const CLI::ParseError& error) {
    // Other ranks may have other arguments, and must hear of it.
    if (ranks.split) detail::refuse("{}; try {} --help", error.what(), name);
    const auto chosen = parser.get_subcommands();
    print_message("error", error.what());
    print_message("try", name + (chosen.empty() ? "" : " " + chosen.front()->get_name()) + " --help");
    return Exit::bad_input;
  }
  require_same_course(ranks, true);
  for (const Command& command : commands) {
    if (lone || parser.got_subcommand(command.name)) return command.run();
  }
  print_aside(parser.help());
  return Exit::bad_input;
}

}  // namespace

Exit run_program(const std::string& name, std::span<const Command> commands, std::span<char*> arguments,
                 detail::Ranks& ranks) noexcept {
  // A closed pipe or a file size limit is then a failed write, with its message and exit code.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return collectively(ranks, [&] { return parse_and_run(name, commands, arguments, ranks); });
  } catch (const Error& error) {
    print_message("error", error.what());
    return error.kind() == ErrorKind::invalid_input ? Exit::bad_input : Exit::system_failure;
  } catch (const std::bad_alloc&) {
    print_message("error", "out of host memory");
  } catch (const std::exception& error) {
    print_message("error", error.what());
  }
  return Exit::system_failure;
}

}  // namespace warpsolve::cli
