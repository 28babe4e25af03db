// Turns exceptions into codes, so that none reaches a caller in C.
#pragma once

#include <fmt/format.h>
#include <warpsolve/warpsolve.h>

#include <cfenv>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "kernels/core/errors.hpp"

namespace warpsolve::c_api {

using detail::refuse;

/// For the codes that no ErrorKind stands for.
struct Failure : std::runtime_error {
  Failure(warpsolve_code given, const std::string& message) : std::runtime_error(message), code(given) {}
  warpsolve_code code;
};

/// Keeps the message of the exception being handled.
warpsolve_code code_of_current_exception() noexcept;

template <class Work>
warpsolve_code guarded(Work work) noexcept {
  // A Fortran program may trap on infinities and NaNs, which the methods form and test for.
  std::fenv_t callers{};
  std::feholdexcept(&callers);
  warpsolve_code code = WARPSOLVE_OK;
  try {
    work();
  } catch (...) {
    code = code_of_current_exception();
  }
  std::fesetenv(&callers);
  return code;
}

template <class T>
T& present(T* pointer, const char* name) {
  if (pointer == nullptr) refuse("{} is a null pointer", name);
  return *pointer;
}

inline std::string_view text_of(const char* text, const char* name) { return &present(text, name); }

template <class Handle, class Make>
warpsolve_code create(Handle** handle, Make make) noexcept {
  return guarded([&] {
    present(handle, "the place for the handle") = nullptr;
    *handle = new Handle(make());  // NOLINT(bugprone-unhandled-exception-at-new): guarded() catches it
  });
}

/// Writes the entry of that name to `value`, or refuses with the names that there are.
template <class Value>
void look_up(const char* name, Value* value,
             std::initializer_list<std::pair<std::string_view, Value>> entries) {
  const std::string_view wanted = text_of(name, "the name");
  for (const auto& entry : entries) {
    if (entry.first != wanted) continue;
    present(value, "the place for the value") = entry.second;
    return;
  }
  std::string names;
  for (const auto& entry : entries) names += fmt::format("{}{}", names.empty() ? "" : ", ", entry.first);
  refuse("'{}' is not one of {}", wanted, names);
}

}  // namespace warpsolve::c_api
