#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <warpsolve/files.hpp>

namespace warpsolve::testing {

/// Gives each test a folder of its own.
class FileTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string name = std::filesystem::temp_directory_path() / "warpsolve-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path save(const std::string& text) {
    std::ofstream(folder / "a.mtx", std::ios::binary) << text;
    return folder / "a.mtx";
  }

  std::filesystem::path folder;
};

::testing::AssertionResult fails_with(const std::string& words, auto work,
                                      ErrorKind kind = ErrorKind::invalid_input) {
  try {
    work();
  } catch (const Error& error) {
    const bool right = error.kind() == kind && std::string(error.what()).find(words) != std::string::npos;
    return ::testing::AssertionResult(right) << "wanted '" << words << "', got: " << error.what();
  }
  return ::testing::AssertionFailure() << "no error, but wanted '" << words << "'";
}

}  // namespace warpsolve::testing
