// The folder of --store: NAME.npz for each matrix, in its working precision, so that one rename replaces all
// that is known of it.
#pragma once

#include <dirent.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/output_file.hpp"

namespace warpsolve::service {

/// Refuses a name that is not plainly one file's, in any folder, URL or shell.
void check_name(std::string_view name);

class Store {
 public:
  /// Creates the folder, locks it against other servers, and clears what a killed one left half done.
  explicit Store(std::filesystem::path folder);

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const;

  /// The old file stays until this one is committed.
  [[nodiscard]] std::unique_ptr<detail::OutputFile> begin_writing(const std::string& name) const;
  void remove(const std::string& name) const;
  /// Makes the commits and removals so far last through a power cut.
  void sync() const;

 private:
  std::filesystem::path folder_;
  std::unique_ptr<DIR, int (*)(DIR*)> handle_;
};

}  // namespace warpsolve::service
