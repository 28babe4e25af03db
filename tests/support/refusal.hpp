#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <warpsolve/error.hpp>

namespace warpsolve::testing {

/// The message of the invalid_input Error that `action` must throw.
inline std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::invalid_input) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was refused";
  return {};
}

}  // namespace warpsolve::testing
