#include "tests/cli/program.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace warpsolve::testing {

namespace fs = std::filesystem;

Report::Report(const std::string& json) {
  const nlohmann::json flat = nlohmann::json::parse(json).flatten();
  for (const auto& item : flat.items()) {
    values_[item.key().substr(1)] =
        item.value().is_string() ? item.value().get<std::string>() : item.value().dump();
  }
}

void Program::SetUp() {
  std::string name = fs::temp_directory_path() / "warpsolve-cli-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder_ = name;
  fs::create_symlink(fs::read_symlink("/proc/self/exe").parent_path() / "warpsolve", path(".warpsolve"));
  write_market("A.mtx", "coordinate real general", "3 2 4\n1 1 1\n1 2 2\n2 2 3\n3 1 4\n");
  write_market("b.mtx", "array real general", "3 1\n-3\n-6\n4\n");
}

void Program::TearDown() { fs::remove_all(folder_); }

pid_t Program::start(const std::string& arguments, const std::string& before) const {
  std::string script =
      "cd \"$0\"; exec </dev/null >.out 2>.err; " + before + " exec ./.warpsolve " + arguments;
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  std::string folder = folder_;
  const std::array<char*, 5> words{shell.data(), flag.data(), script.data(), folder.data(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) != 0) {
    throw std::runtime_error("cannot start a shell");
  }
  return child;
}

Outcome Program::finish(pid_t child) const {
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read(".out"), read(".err")};
}

Outcome Program::run(const std::string& arguments, const std::string& before) const {
  return finish(start(arguments, before));
}

Report Program::report(const std::string& arguments, int exit_code) const {
  const Outcome outcome = run(arguments + " --json");
  EXPECT_EQ(outcome.exit_code, exit_code) << arguments << '\n' << outcome.err << outcome.out;
  return Report(outcome.out);
}

void Program::expect_refusal(const std::string& arguments, const std::string& cause,
                             const std::string& before) const {
  SCOPED_TRACE(arguments);
  const auto files = snapshot();
  const Outcome outcome = run(arguments, before);
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_TRUE(contains(outcome.err, cause));
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(snapshot() == files) << "a file was made or changed";
}

void Program::write(const std::string& name, const std::string& content) const {
  std::ofstream(path(name)) << content;
}

void Program::write_market(const std::string& name, const std::string& banner,
                           const std::string& body) const {
  write(name, "%%MatrixMarket matrix " + banner + '\n' + body);
}

std::string Program::read(const std::string& name) const {
  std::ostringstream content;
  content << std::ifstream(path(name)).rdbuf();
  return content.str();
}

void Program::write_array(const std::string& name, const std::string& entries, int count) const {
  std::string body = entries;
  std::ranges::replace(body, ' ', '\n');
  const auto rows = (std::ranges::count(entries, ' ') + 1) / count;
  write_market(name, "array real general",
               std::to_string(rows) + ' ' + std::to_string(count) + '\n' + body + '\n');
}

void Program::expect_column(const std::string& name, const Column& expected, double tolerance) const {
  const Column found = read_column(name);
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    EXPECT_LE(std::abs(found[i] - expected[i]), tolerance) << i << ": " << found[i];
  }
}

Column Program::read_column(const std::string& name) const {
  std::vector<std::complex<double>> values;
  std::ifstream file(path(name));
  bool seen_size = false;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('%') || !std::exchange(seen_size, true)) continue;
    double real = 0;
    double imaginary = 0;
    std::istringstream(line) >> real >> imaginary;
    values.emplace_back(real, imaginary);
  }
  return values;
}

std::map<std::string, std::string> Program::snapshot() const {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    if (name != ".out" && name != ".err" && name != ".warpsolve") files[name] = read(name);
  }
  return files;
}

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
}

}  // namespace warpsolve::testing
