#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <utility>

#include "io/large_arrays.hpp"
#include "io/limits.hpp"
#include "io/system_errors.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

// Well under a block, so that zlib reads and inflates straight into ours.
constexpr unsigned zlib_buffer_bytes = 1U << 15U;
constexpr std::size_t start_bytes = 4096;

/// A descriptor of a file in memory, holding what next() returns until that is empty.
int memory_file(const std::string& name, auto next) {
  const int descriptor = memfd_create("warpsolve", MFD_CLOEXEC);
  if (descriptor < 0) fail_to("hold", name);
  try {
    for (std::string_view bytes = next(); !bytes.empty(); bytes = next()) write_all(descriptor, bytes, name);
  } catch (...) {
    close(descriptor);
    throw;
  }
  lseek(descriptor, 0, SEEK_SET);
  return descriptor;
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : ByteSource(path == "-" ? "standard input" : path.string()), most_bytes_(any_size) {
  // Standard input may be a socket, which cannot be opened by name.
  const int descriptor = path == "-" || path == "/dev/stdin" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                             : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to("open", name());
  adopt(descriptor);
}

InputFile::InputFile(std::string name, std::string_view content, std::int64_t most_bytes)
    : ByteSource(std::move(name)), most_bytes_(most_bytes) {
  if (is_gzip(content)) {
    adopt(memory_file(this->name(), [&] { return std::exchange(content, {}); }));
    return;
  }
  content_ = content;
  size_ = content.size();
  start_ = content.substr(0, start_bytes);
  streamed_ = std::ssize(start_);
}

void InputFile::adopt(int descriptor) {
  stream_ = {gzdopen(descriptor, "rb"), gzclose};
  if (!stream_) {
    close(descriptor);
    fail_to("open", name(), ENOMEM);
  }
  descriptor_ = descriptor;
  origin_ = lseek(descriptor, 0, SEEK_CUR);
  gzbuffer(stream_.get(), zlib_buffer_bytes);
  start_.resize(start_bytes);
  start_.resize(read_stream(start_.data(), start_.size()));
  if (struct stat status{}; fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && !is_gzipped()) {
    size_ = status.st_size - origin_;
  }
}

bool InputFile::is_gzipped() const { return stream_ && gzdirect(stream_.get()) == 0; }

void InputFile::check_unpacked_size(std::int64_t bytes) const {
  if (bytes > most_bytes_)
    throw TooLarge(fmt::format("{} unpacks to more than {} bytes", name(), most_bytes_));
}

std::size_t InputFile::read(char* buffer, std::size_t size) {
  const std::size_t count = start_.copy(buffer, size, start_read_);
  start_read_ += count;
  return count == size ? count : count + read_stream(buffer + count, size - count);
}

std::size_t InputFile::read_stream(char* buffer, std::size_t size) {
  if (!stream_) {
    const std::size_t count = content_.copy(buffer, size, streamed_);
    streamed_ += static_cast<std::int64_t>(count);
    return count;
  }
  const int count = gzread(stream_.get(), buffer, static_cast<unsigned>(size));
  const int system_code = errno;
  int code = Z_OK;
  gzerror(stream_.get(), &code);
  if (code == Z_ERRNO) fail_to("read", name(), system_code);
  if (code == Z_MEM_ERROR) fail_to("read", name(), ENOMEM);
  if (code == Z_BUF_ERROR) refuse("{}: the gzip data ends early, so the file has been cut off", name());
  if (code != Z_OK) refuse("{}: the gzip data is corrupt", name());
  check_unpacked_size(streamed_ += count);
  return static_cast<std::size_t>(count);
}

void InputFile::allow_random_access() {
  if (size_) return;
  std::string block(block_bytes, '\0');
  std::int64_t held = 0;
  adopt(memory_file(name(), [&] {
    check_memory(fmt::format("{} and a copy of it", name()), held, 2);
    const std::size_t count = read(block.data(), block.size());
    held += static_cast<std::int64_t>(count);
    return std::string_view(block).substr(0, count);
  }));
}

void InputFile::read_at(std::int64_t offset, char* buffer, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    ssize_t count = 0;
    if (offset >= 0 && offset <= *size_) {
      count = stream_ ? pread(descriptor_, buffer + done, size - done, origin_ + offset + done)
                      : static_cast<ssize_t>(content_.copy(buffer + done, size - done, offset + done));
    }
    if (count < 0 && errno != EINTR) fail_to("read", name());
    if (count == 0) refuse("{} refers to bytes past its end, so it is cut off or corrupt", name());
    if (count > 0) done += count;
  }
}

}  // namespace warpsolve::detail
