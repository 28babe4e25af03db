// Requests and responses as plain data, so that only connection.cpp compiles the HTTP library.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "apps/service/budget.hpp"

namespace warpsolve::service {

using Clock = std::chrono::steady_clock;

inline Clock::time_point seconds_from_now(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

/// What is known before the body is read. A header that was not sent is empty.
struct Head {
  std::string_view method;
  std::string_view target;
  std::string_view host;
  std::string_view origin;
  std::string_view authorization;
  std::string_view accept;
};

struct Body {
  std::string bytes;
  Budget::Share memory;  ///< For the bytes, and then for whatever is made of them.
  std::stop_token abandoned;
};

struct Response {
  unsigned status = 200;
  std::string body{};
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers{};
  Budget::Share memory{};
};

/// Call it once, from any thread.
using Reply = std::function<void(Response)>;

}  // namespace warpsolve::service
