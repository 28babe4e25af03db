#include "apps/service/store.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "io/system_errors.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {
namespace {

namespace fs = std::filesystem;
using detail::fail_to;
using Folder = std::unique_ptr<DIR, int (*)(DIR*)>;

constexpr std::size_t longest_name = 128;

bool is_name(std::string_view name) {
  const auto is_alphanumeric = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  return !name.empty() && name.size() <= longest_name && is_alphanumeric(name[0]) &&
         std::ranges::all_of(name,
                             [&](char c) { return is_alphanumeric(c) || c == '.' || c == '_' || c == '-'; });
}

Folder open_folder(const fs::path& path) {
  Folder folder(opendir(path.c_str()), closedir);
  if (!folder) fail_to("open", path.native());
  return folder;
}

void sync_folder(const Folder& folder, const fs::path& path) {
  // EINVAL is from a file system that has no such thing to do.
  if (fsync(dirfd(folder.get())) != 0 && errno != EINVAL) fail_to("sync", path.native());
}

Folder create_folder(const fs::path& path) {
  fs::path reached = ".";
  for (const fs::path& part : path) {
    const fs::path parent = std::exchange(reached, reached / part);
    if (mkdir(reached.c_str(), ACCESSPERMS) == 0) {
      sync_folder(open_folder(parent), parent);
    } else if (errno != EEXIST) {
      fail_to("create", path.native());
    }
  }
  return open_folder(path);
}

}  // namespace

void check_name(std::string_view name) {
  if (is_name(name)) return;
  detail::refuse(
      "{} is not a matrix name: use up to {} letters, digits, '.', '_' and '-', starting with a letter or "
      "digit",
      detail::excerpt(name), longest_name);
}

Store::Store(fs::path folder) : folder_(std::move(folder)), handle_(create_folder(folder_)) {
  if (flock(dirfd(handle_.get()), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) detail::refuse("another server is using the store {}", folder_.native());
    fail_to("lock", folder_.native());
  }
  for (const fs::path& file : fs::directory_iterator(folder_)) {
    if (detail::is_temporary_output(file)) unlink(file.c_str());
  }
}

std::vector<std::string> Store::names() const {
  std::vector<std::pair<fs::file_time_type, std::string>> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const fs::path& file = entry.path();
    if (fs::is_regular_file(entry.symlink_status()) && file.extension() == ".npz" &&
        is_name(file.stem().native())) {
      found.emplace_back(entry.last_write_time(), file.stem());
    }
  }
  // If not all fit, an old file that the last server left out must not displace one that it acknowledged.
  std::ranges::sort(found, std::greater{});
  std::vector<std::string> newest_first(found.size());
  std::ranges::transform(found, newest_first.begin(), [](const auto& file) { return file.second; });
  return newest_first;
}

fs::path Store::path_of(const std::string& name) const { return folder_ / (name + ".npz"); }

std::unique_ptr<detail::OutputFile> Store::begin_writing(const std::string& name) const {
  const fs::path path = path_of(name);
  // A link would lead the write out of the store.
  if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error(ErrorKind::disk, fmt::format("cannot replace {}: it is not a regular file", path.native()));
  }
  return std::make_unique<detail::OutputFile>(path);
}

void Store::remove(const std::string& name) const {
  const fs::path path = path_of(name);
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("remove", path.native());
}

void Store::sync() const { sync_folder(handle_, folder_); }

}  // namespace warpsolve::service
