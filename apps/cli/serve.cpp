#include <cmath>
#include <memory>

#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/service/service.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

using detail::refuse;

std::int64_t parse_whole(const std::string& text, double least, double most) {
  const double value = detail::parse_number(text);
  if (value < least || value > most || value != std::floor(value)) {
    refuse("'{}' is not a whole number from {:.0f} to {:.0f}", text, least, most);
  }
  return static_cast<std::int64_t>(value);
}

std::int64_t parse_size(const std::string& text) {
  const std::size_t unit = text.empty() ? std::string::npos : std::string_view("KMGT").find(text.back());
  const std::string number = unit == std::string::npos ? text : text.substr(0, text.size() - 1);
  if (!number.empty() && number.find_first_not_of("0123456789.e") == std::string::npos) {
    // With no unit, npos + 1 is 0.
    const double bytes = std::ldexp(detail::parse_number(number), 10 * static_cast<int>(unit + 1));
    if (bytes >= 1 && bytes < 0x1p53) return static_cast<std::int64_t>(bytes);
  }
  refuse("'{}' is not a size: give bytes, or a number and K, M, G or T, as in 512M", text);
}

Argument size_argument(std::string name, std::string help, std::int64_t& bytes) {
  return {std::move(name), "SIZE", std::move(help),
          [&bytes](const std::string& text) { bytes = parse_size(text); }};
}

Argument count_argument(std::string name, std::string_view help, std::int64_t& count) {
  return {std::move(name), "N", fmt::format("{} ({})", help, count),
          [&count](const std::string& text) { count = parse_whole(text, 1, 1e6); }};
}

Argument time_argument(std::string name, std::string_view help, double& seconds) {
  const auto set = [&seconds](const std::string& text) {
    seconds = detail::parse_number(text);
    if (seconds <= 0 || seconds > 1e9) refuse("'{}' is not a time above 0 and up to 1e9 seconds", text);
  };
  return {std::move(name), "SECONDS", fmt::format("{} ({})", help, seconds), set};
}

}  // namespace

Command serve_command() {
  const auto config = std::make_shared<service::Config>();
  config->on_ready = [](const std::string& url) { print_result(fmt::format("listening on {}\n", url)); };
  config->log = print_message;
  service::Limits& limits = config->limits;
  Argument store =
      file_argument("--store", "Keep the matrices in this folder, and load them at start", config->store);
  store.value_hint = "DIR";
  Command command{
      "serve",
      "Keep matrices resident, and answer solves over HTTP",
      "A SIZE is bytes, or has K, M, G or T for powers of 1024. SIGTERM or Ctrl-C finishes the requests in\n"
      "progress. /openapi.json describes the routes.\n\n"
      "Example:\n"
      "  warpsolve serve --store matrices &\n"
      "  curl -T A.mtx localhost:8080/v1/matrices/A\n"
      "  curl --data-binary @b.mtx 'localhost:8080/v1/matrices/A/solve?tol=1e-8'",
      {{"--host", "ADDRESS", "Listen here (127.0.0.1). Any but a loopback address needs --token-file",
        [config](const std::string& text) { config->host = text; }},
       {"--port", "N", fmt::format("0 takes any that is free ({})", config->port),
        [config](const std::string& text) { config->port = parse_whole(text, 0, 65535); }},
       store,
       file_argument("--token-file", "Require the bearer token that this file holds", config->token_file),
       size_argument("--max-body", "A request's body, as sent and once unpacked (1G)", limits.body_bytes),
       size_argument("--max-memory", "Resident matrices and their vectors (half the host's memory)",
                     limits.resident_bytes),
       size_argument("--max-buffered", "Requests and answers in progress (a quarter of the host's memory)",
                     limits.buffered_bytes),
       count_argument("--max-matrices", "Resident matrices", limits.matrices),
       count_argument("--max-queue", "Solves and uploads, waiting or running", limits.queue),
       count_argument("--max-connections", "Open connections", limits.connections),
       time_argument("--max-solve-time", "A solve, with its waiting", limits.solve_seconds),
       time_argument("--client-timeout", "For a request's headers, and for each 64 KiB of a body or answer",
                     limits.client_seconds)},
      [config] {
        service::serve(*config);
        return Exit::answer;
      }};
  add_setup_options(command, config->settings);
  return command;
}

}  // namespace warpsolve::cli
