#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace warpsolve::cli {

/// A file on the command line. The path is empty if it was left out.
struct NamedPath {
  std::string_view argument;
  std::string path;
};

/// Refuses an output that would replace an input or another output, under whatever name.
void check_no_clobber(std::initializer_list<NamedPath> outputs, const std::vector<NamedPath>& inputs = {});

/// Refuses to read standard input twice.
void check_one_standard_input(const std::vector<NamedPath>& inputs);

/// Refuses what only one process could read.
void check_no_pipes(const std::vector<NamedPath>& inputs);

/// Under whatever name, standard input among them.
bool would_replace(const std::string& output, const std::string& input);

bool goes_to_standard_output(const std::string& path);

/// Without its folders, which a picture that is passed around should not show.
std::string short_name(const std::string& input);

}  // namespace warpsolve::cli
