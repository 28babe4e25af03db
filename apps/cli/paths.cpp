#include "apps/cli/paths.hpp"

#include <filesystem>
#include <system_error>

#include "io/output_file.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

namespace fs = std::filesystem;
using detail::refuse;

/// Devices such as /dev/null lose nothing by being named twice.
bool same_file(const std::string& output, const std::string& other) {
  if (output.empty() || output == "-" || other.empty()) return false;
  std::error_code error;
  if (fs::exists(output, error))
    return fs::is_regular_file(output, error) && fs::equivalent(output, other, error);
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return resolved(output) == resolved(other) && !error;
}

}  // namespace

bool would_replace(const std::string& output, const std::string& input) {
  return same_file(output, input == "-" ? "/dev/stdin" : input);
}

void check_no_clobber(std::initializer_list<NamedPath> outputs, const std::vector<NamedPath>& inputs) {
  for (const NamedPath* output = outputs.begin(); output != outputs.end(); ++output) {
    for (const NamedPath& input : inputs) {
      if (would_replace(output->path, input.path)) {
        refuse("{} {} would replace the input {}: choose another name", output->argument, output->path,
               input.argument);
      }
    }
    for (const NamedPath* earlier = outputs.begin(); earlier != output; ++earlier) {
      if (goes_to_standard_output(earlier->path) && goes_to_standard_output(output->path)) {
        refuse("{} and {} both go to standard output", earlier->argument, output->argument);
      }
      if (same_file(output->path, earlier->path)) {
        refuse("{} and {} are the same file, {}", earlier->argument, output->argument, output->path);
      }
    }
  }
}

void check_one_standard_input(const std::vector<NamedPath>& inputs) {
  const NamedPath* first = nullptr;
  for (const NamedPath& input : inputs) {
    if (input.path != "-" && input.path != "/dev/stdin") continue;
    if (first != nullptr) refuse("{} and {} cannot both be standard input", first->argument, input.argument);
    first = &input;
  }
}

void check_no_pipes(const std::vector<NamedPath>& inputs) {
  for (const auto& [argument, path] : inputs) {
    std::error_code error;
    if (path == "-" || std::filesystem::is_other(path, error))
      detail::refuse("{}: every rank opens {}, so it must be a file and not a pipe", argument, path);
  }
}

bool goes_to_standard_output(const std::string& path) {
  return !path.empty() && path != "/dev/null" && detail::is_standard_output(path);
}

std::string short_name(const std::string& input) {
  return input == "-" ? "standard input" : fs::path(input).filename().string();
}

}  // namespace warpsolve::cli
