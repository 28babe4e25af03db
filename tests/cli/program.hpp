// Runs the real program, as a user's shell would, in a folder of the test's own.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <complex>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace warpsolve::testing {

using Column = std::vector<std::complex<double>>;

struct Outcome {
  int exit_code = -1;  ///< Minus the signal, if one ended the program.
  std::string out;
  std::string err;
};

/// One JSON object, with keys such as "seconds/read" and "warnings/0". Throws on anything else.
class Report {
 public:
  explicit Report(const std::string& json);
  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  /// A string's content, or any other value as JSON.
  [[nodiscard]] const std::string& operator[](const std::string& key) const { return values_.at(key); }
  [[nodiscard]] double number(const std::string& key) const { return std::stod(values_.at(key)); }

 private:
  std::map<std::string, std::string> values_;
};

class Program : public ::testing::Test {
 protected:
  /// Makes A.mtx = [1 2; 0 3; 4 0] and b.mtx = A (1, -2).
  void SetUp() override;
  void TearDown() override;

  /// `arguments` may hold redirections, and `before` is shell text that precedes the program's name.
  [[nodiscard]] pid_t start(const std::string& arguments, const std::string& before = "") const;
  [[nodiscard]] Outcome finish(pid_t child) const;
  [[nodiscard]] Outcome run(const std::string& arguments, const std::string& before = "") const;
  /// Adds --json.
  [[nodiscard]] Report report(const std::string& arguments, int exit_code = 0) const;
  /// Exit code 2, `cause` in the message, nothing on standard output, and no file made or changed.
  void expect_refusal(const std::string& arguments, const std::string& cause,
                      const std::string& before = "") const;

  void write(const std::string& name, const std::string& content) const;
  /// `banner` follows "%%MatrixMarket matrix".
  void write_market(const std::string& name, const std::string& banner, const std::string& body) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  /// `entries` are separated by spaces, and fill `count` real columns one after another.
  void write_array(const std::string& name, const std::string& entries, int count = 1) const;
  /// Every entry of an array file.
  [[nodiscard]] Column read_column(const std::string& name) const;
  void expect_column(const std::string& name, const Column& expected, double tolerance = 1e-8) const;
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }

 private:
  [[nodiscard]] std::map<std::string, std::string> snapshot() const;

  std::filesystem::path folder_;
};

::testing::AssertionResult contains(const std::string& text, const std::string& part);

}  // namespace warpsolve::testing
