// Who may call.
#pragma once

#include <string>

#include "apps/service/messages.hpp"
#include "apps/service/service.hpp"

namespace warpsolve::service {

class Access {
 public:
  /// Reads the token, and refuses to go beyond loopback without one.
  explicit Access(const Config& config);

  /// Refuses what a web page could send through the user's browser, directly or by rebinding a DNS name.
  void check_site(const Head& head) const;
  void check_token(const Head& head) const;

 private:
  bool loopback_;
  std::string token_;
};

}  // namespace warpsolve::service
