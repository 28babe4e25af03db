// Every way in which a request is turned down.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "apps/service/messages.hpp"

namespace warpsolve::service {

struct Reason {
  unsigned status;
  std::string_view code;  ///< Scripts rely on these.
  bool passes = false;    ///< The same request may succeed in a moment.

  bool operator==(const Reason&) const = default;
};

namespace reason {
inline constexpr Reason invalid_input{400, "invalid_input"};
inline constexpr Reason unauthorized{401, "unauthorized"};
inline constexpr Reason forbidden{403, "forbidden"};
inline constexpr Reason not_found{404, "not_found"};
inline constexpr Reason method_not_allowed{405, "method_not_allowed"};
inline constexpr Reason too_slow{408, "too_slow"};
inline constexpr Reason superseded{409, "superseded"};
inline constexpr Reason too_large{413, "too_large"};
inline constexpr Reason queue_full{429, "queue_full", true};
inline constexpr Reason headers_too_large{431, "headers_too_large"};
inline constexpr Reason internal{500, "internal"};
inline constexpr Reason too_many_connections{503, "too_many_connections", true};
inline constexpr Reason buffers_full{503, "buffers_full", true};
inline constexpr Reason solve_time_exceeded{503, "solve_time_exceeded"};
inline constexpr Reason cancelled{503, "cancelled", true};
inline constexpr Reason not_loaded{503, "not_loaded"};
inline constexpr Reason device_failed{503, "device_failed", true};
inline constexpr Reason memory_full{507, "memory_full"};
inline constexpr Reason too_many_matrices{507, "too_many_matrices"};
inline constexpr Reason store_failed{507, "store_failed"};
}  // namespace reason

class Refusal : public std::runtime_error {
 public:
  Refusal(Reason reason, const std::string& message, std::string allowed_methods = {})
      : std::runtime_error(message), reason_(reason), allowed_methods_(std::move(allowed_methods)) {}
  /// What the library's errors, and any others, mean to a client.
  static Refusal from(const std::exception_ptr& failure);

  [[nodiscard]] Reason reason() const { return reason_; }
  [[nodiscard]] Response response() const;

 private:
  Reason reason_;
  std::string allowed_methods_;
};

/// In quotes, escaped, and in ASCII. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);

/// Makes a request's share of the buffers this large, or throws Refusal.
void reserve_buffers(Budget::Share& share, double bytes);
/// Likewise for a share of the resident memory. `things` need it.
void reserve_resident(Budget::Share& share, double bytes, std::string_view things);

}  // namespace warpsolve::service
