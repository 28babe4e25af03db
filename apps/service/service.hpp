// The HTTP service of docs/service.md.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "apps/inputs/settings.hpp"
#include "kernels/core/host_memory.hpp"

namespace warpsolve::service {

struct Limits {
  std::int64_t body_bytes = std::int64_t{1} << 30U;  ///< As sent, and again once unpacked.
  std::int64_t resident_bytes = detail::physical_memory() / 2;
  std::int64_t buffered_bytes = detail::physical_memory() / 4;
  std::int64_t matrices = 1024;
  std::int64_t queue = 256;
  std::int64_t connections = 512;
  double solve_seconds = 300;
  double client_seconds = 30;
};

struct Config {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8080;
  std::string store{};
  std::string token_file{};
  Limits limits{};
  inputs::Settings settings{};  ///< How matrices are prepared.
  std::function<void(const std::string& url)> on_ready{};
  /// Called from any thread.
  std::function<void(std::string_view kind, std::string_view text)> log{};
};

/// Returns once SIGTERM or SIGINT has drained it. Throws Error if it cannot start, or if the device fails.
void serve(const Config& config);

}  // namespace warpsolve::service
