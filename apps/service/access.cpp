#include "apps/service/access.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <fstream>

#include "apps/service/refusal.hpp"
#include "io/system_errors.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {
namespace {

using detail::lower_case;

bool is_loopback(const std::string& host) {
  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1)
    return ntohl(v4.s_addr) >> 24U == IN_LOOPBACKNET;
  if (in6_addr v6{}; inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return host == "localhost";
}

struct Authority {
  explicit Authority(std::string_view text) : host(lower_case(text)) {
    if (const std::size_t last = host.find_last_not_of("0123456789");
        last != std::string::npos && host[last] == ':') {
      port = host.substr(last + 1);
      host.resize(last);
    }
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  }

  std::string host;
  std::string port;
};

bool is_same_site(std::string_view origin, const Authority& own) {
  if (!origin.starts_with("http://") && !origin.starts_with("https://")) return false;
  const Authority other(origin.substr(origin.find('/') + 2));
  return other.port == own.port &&
         (other.host == own.host || (is_loopback(other.host) && is_loopback(own.host)));
}

/// No message shows any of the file.
std::string read_token(const std::string& path) {
  constexpr std::size_t longest = 1024;
  std::ifstream file(path, std::ios::binary);
  if (!file) detail::fail_to("open", path);
  std::string token(longest + 3, '\0');
  token.resize(file.read(token.data(), std::ssize(token)).gcount());
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  if (token.empty() || token.size() > longest ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    detail::refuse("{} must hold one token, of 1 to {} visible ASCII characters", path, longest);
  }
  return token;
}

/// The time depends on the length of `given` alone.
bool equal_in_constant_time(std::string_view given, std::string_view secret) {
  volatile std::size_t difference = given.size() ^ secret.size();
  for (std::size_t k = 0; k < given.size(); ++k) {
    difference = difference | static_cast<unsigned char>(given[k] ^ secret[k % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

Access::Access(const Config& config)
    : loopback_(is_loopback(config.host)),
      token_(config.token_file.empty() ? "" : read_token(config.token_file)) {
  if (loopback_ || !token_.empty()) return;
  detail::refuse("--host {} is not a loopback address, so it needs --token-file", config.host);
}

void Access::check_site(const Head& head) const {
  const Authority own(head.host);
  // Browsers always send a Host. Other addresses go by names that are not known here, and have the token.
  if (loopback_ && !head.host.empty() && !is_loopback(own.host)) {
    throw Refusal(reason::forbidden, "the Host header must name localhost or a loopback address");
  }
  if (!head.origin.empty() && !is_same_site(head.origin, own)) {
    throw Refusal(reason::forbidden, "requests from another Origin are refused");
  }
}

void Access::check_token(const Head& head) const {
  if (token_.empty()) return;
  constexpr std::string_view scheme = "bearer ";
  std::string_view given = head.authorization;
  const bool is_bearer = lower_case(given.substr(0, scheme.size())) == scheme;
  given.remove_prefix(std::min(given.find_first_not_of(' ', scheme.size()), given.size()));
  if (is_bearer && equal_in_constant_time(given, token_)) return;
  throw Refusal(reason::unauthorized,
                "this needs the header 'Authorization: Bearer TOKEN', with the right token");
}

}  // namespace warpsolve::service
