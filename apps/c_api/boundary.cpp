#include "apps/c_api/boundary.hpp"

#include <array>
#include <cstdio>
#include <new>
#include <string>
#include <warpsolve/devices.hpp>

namespace warpsolve::c_api {
namespace {

// Fixed, so that running out of memory can be reported too.
thread_local std::array<char, 2048> last_message{};

warpsolve_code fail(warpsolve_code code, const char* message) noexcept {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return code;
}

warpsolve_code code_of(ErrorKind kind) noexcept {
  switch (kind) {
    case ErrorKind::invalid_input:
      return WARPSOLVE_INVALID_INPUT;
    case ErrorKind::device:
      return WARPSOLVE_DEVICE_FAILED;
    case ErrorKind::memory:
      return WARPSOLVE_OUT_OF_MEMORY;
    case ErrorKind::disk:
      break;
  }
  return WARPSOLVE_INTERNAL_ERROR;
}

}  // namespace

warpsolve_code code_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return fail(failure.code, failure.what());
  } catch (const Error& error) {
    return fail(code_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return fail(WARPSOLVE_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return fail(WARPSOLVE_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(WARPSOLVE_CALLBACK_FAILED, "a callback threw an exception");
  }
}

}  // namespace warpsolve::c_api

const char* warpsolve_message() { return warpsolve::c_api::last_message.data(); }
const char* warpsolve_version() {
  static const std::string text(warpsolve::version());
  return text.c_str();
}
