#include "apps/service/refusal.hpp"

#include <fmt/format.h>

#include <new>
#include <nlohmann/json.hpp>
#include <warpsolve/error.hpp>

#include "io/input_file.hpp"

namespace warpsolve::service {
namespace {

Reason reason_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_input:
      return reason::invalid_input;
    case ErrorKind::device:
      return reason::device_failed;
    case ErrorKind::memory:
      return reason::memory_full;
    case ErrorKind::disk:
      break;
  }
  return reason::store_failed;
}

}  // namespace

Refusal Refusal::from(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const detail::TooLarge& error) {
    return {reason::too_large, fmt::format("{} (--max-body)", error.what())};
  } catch (const Error& error) {
    return {reason_for(error.kind()), error.what()};
  } catch (const std::bad_alloc&) {
    return {reason::memory_full, "out of host memory"};
  } catch (const std::exception& error) {
    return {reason::internal, error.what()};
  }
}

Response Refusal::response() const {
  Response response{reason_.status,
                    fmt::format("{{\"error\":{},\"code\":\"{}\"}}\n", json_string(what()), reason_.code)};
  if (reason_.passes) response.headers.emplace_back("Retry-After", "1");
  if (reason_ == reason::unauthorized) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (!allowed_methods_.empty()) response.headers.emplace_back("Allow", allowed_methods_);
  return response;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

void reserve_buffers(Budget::Share& share, double bytes) {
  if (share.resize(bytes)) return;
  const std::int64_t limit = share.budget().limit();
  if (bytes > static_cast<double>(limit)) {
    throw Refusal(
        reason::too_large,
        fmt::format("this request needs {:.0f} bytes of buffers, and the limit is {} (--max-buffered)", bytes,
                    limit));
  }
  throw Refusal(reason::buffers_full,
                fmt::format("other requests fill the {} bytes of buffers (--max-buffered)", limit));
}

void reserve_resident(Budget::Share& share, double bytes, std::string_view things) {
  if (share.resize(bytes)) return;
  const Budget& budget = share.budget();
  throw Refusal(
      reason::memory_full,
      fmt::format("{} would take {:.0f} bytes, and others hold {:.0f} of the {} allowed (--max-memory)",
                  things, bytes, static_cast<double>(budget.used()) - share.size(), budget.limit()));
}

}  // namespace warpsolve::service
