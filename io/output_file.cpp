#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <tuple>
#include <utility>

#include "io/compress.hpp"
#include "io/system_errors.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffered_bytes = 1 << 18;
constexpr const char* own_descriptors = "/proc/self/fd";

std::string name_of(const fs::path& path) { return path == "-" ? "standard output" : path.string(); }
fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// Where a path leads once its links are followed.
struct Destination {
  fs::path path;
  int descriptor = -1;  ///< Set for the likes of /dev/stdout, whose file the shell owns, even a regular one.
  std::optional<struct stat> existing{};

  [[nodiscard]] bool is_stream() const {
    return descriptor >= 0 || (existing && !S_ISREG(existing->st_mode));
  }
};

Destination follow_links(fs::path path) {
  if (path == "-") return {path, STDOUT_FILENO};
  constexpr int most_links = 40;  // The kernel's limit, so stat() reports a loop.
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    if (fs::equivalent(folder_of(path), own_descriptors, error)) return {path, std::stoi(path.filename())};
    path = folder_of(path) / fs::read_symlink(path, error);
  }
  return {path};
}

Destination writable_destination(const fs::path& path) {
  if (path.empty()) refuse("the output's name is empty");
  Destination destination = follow_links(path);
  if (destination.descriptor >= 0) {
    const int flags = fcntl(destination.descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail_to("write", name_of(path), EBADF);
  } else if (struct stat status{}; stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) fail_to("write", name_of(path), EISDIR);
    if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) fail_to("write", path.native());
    destination.existing = status;
  } else if (errno != ENOENT) {
    fail_to("write", path.native());
  }
  return destination;
}

/// Offers names beside `target` until `create` makes one. Returns it, or an empty path with errno set.
fs::path create_beside(const fs::path& target, auto create) {
  for (int attempt = 0;; ++attempt) {
    fs::path name = folder_of(target) / fmt::format(".warpsolve-{}-{}.tmp", getpid(), attempt);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

/// Best effort: only root may give a file away, and some file systems have no owners or modes.
void copy_permissions(const struct stat& from, int descriptor) {
  if (fchown(descriptor, from.st_uid, from.st_gid) != 0) std::ignore = fchown(descriptor, -1, from.st_gid);
  fchmod(descriptor, from.st_mode & ACCESSPERMS);
}

/// Makes the rename last through a power cut, where the file system can.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : name_(name_of(path)), compressed_(has_extension(path, ".gz")) {
  const Destination destination = writable_destination(path);
  if (destination.is_stream()) {
    descriptor_ = destination.descriptor >= 0 ? fcntl(destination.descriptor, F_DUPFD_CLOEXEC, 0)
                                              : open(path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (descriptor_ < 0) fail_to("write", name_);
    return;
  }
  target_ = destination.path;
  const mode_t mode = destination.existing ? destination.existing->st_mode & ACCESSPERMS : DEFFILEMODE;
  // A file with no name vanishes even if the process is killed. NFS, for one, has no such files.
  if (access(own_descriptors, F_OK) == 0) {
    descriptor_ = open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
  if (descriptor_ < 0) {
    temporary_ = create_beside(target_, [&](const char* name) {
      descriptor_ = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
      return descriptor_ >= 0;
    });
  }
  if (descriptor_ < 0) {
    const int code = errno;
    fail_to("write", fmt::format("{} in the folder {}", name_, folder_of(target_).string()), code);
  }
  if (destination.existing) copy_permissions(*destination.existing, descriptor_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view text) {
  while (!text.empty()) {
    const std::string_view part = text.substr(0, buffered_bytes);
    pending_ += part;
    text.remove_prefix(part.size());
    if (pending_.size() >= buffered_bytes) flush();
  }
}

void OutputFile::encode(std::string& text) const {
  if (compressed_) text = gzip_member(text);
}

void OutputFile::write_encoded(std::string_view bytes) {
  flush();
  write_all(descriptor_, bytes, name_);
}

void OutputFile::flush() {
  if (pending_.empty()) return;
  encode(pending_);
  write_all(descriptor_, pending_, name_);
  pending_.clear();
}

void OutputFile::commit() {
  flush();
  if (!target_.empty()) {
    if (fsync(descriptor_) != 0) fail_to("write", name_);
    if (temporary_.empty()) name_temporary();
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_to("write", name_);
  if (target_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("replace", name_);
  temporary_.clear();
  sync_folder(folder_of(target_));
}

void OutputFile::name_temporary() {
  const std::string unnamed = fmt::format("{}/{}", own_descriptors, descriptor_);
  temporary_ = create_beside(target_, [&](const char* name) {
    return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  });
  if (temporary_.empty()) fail_to("write", name_);
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

bool is_temporary_output(const fs::path& path) {
  return path.filename().native().starts_with(".warpsolve-") && path.extension() == ".tmp";
}

bool has_extension(const fs::path& path, std::string_view extension) {
  const std::string name = path.filename();
  return name.size() >= extension.size() &&
         strcasecmp(name.c_str() + name.size() - extension.size(), std::string(extension).c_str()) == 0;
}

std::string_view check_output(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  const bool is_stream = writable_destination(path).is_stream();
  const fs::path plain = has_extension(path, ".gz") ? path.stem() : path;
  const auto* found =
      std::ranges::find_if(extensions, [&](auto ending) { return has_extension(plain, ending); });
  if (found == extensions.end() && !is_stream) {
    refuse("cannot write {}: the format follows the name, which must end in {}", path.string(),
           fmt::join(extensions.begin(), extensions.end(), " or "));
  }
  // Opening a FIFO would block, and closing it would end its reader's input.
  if (!is_stream) const OutputFile trial(path);
  return found == extensions.end() ? *extensions.begin() : *found;
}

bool is_standard_output(const fs::path& path) { return follow_links(path).descriptor == STDOUT_FILENO; }

}  // namespace warpsolve::detail
