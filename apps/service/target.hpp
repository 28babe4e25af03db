#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace warpsolve::service {

/// A request's path and query, decoded.
struct Target {
  /// Refuses a broken escape or a repeated parameter.
  explicit Target(std::string_view text);

  std::vector<std::string> segments;
  /// A '_' in a name has become '-', as Python's keywords cannot have that. A '+' stays, for 1e+5.
  std::map<std::string, std::string> parameters;
};

}  // namespace warpsolve::service
