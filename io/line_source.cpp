#include "io/line_source.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "io/limits.hpp"
#include "io/system_errors.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

// Well under a block, so that zlib reads and inflates straight into ours.
constexpr unsigned zlib_buffer_bytes = 1U << 15U;

gzFile open_stream(const std::filesystem::path& path, const std::string& name) {
  // Standard input may be a socket, which cannot be opened by name.
  const int descriptor = path == "-" || path == "/dev/stdin" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                             : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to("open", name);
  gzFile file = gzdopen(descriptor, "rb");
  if (file == nullptr) {
    close(descriptor);
    fail_to("open", name, ENOMEM);
  }
  gzbuffer(file, zlib_buffer_bytes);
  return file;
}

std::size_t length_of_whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);  // Its line feed may be yet to come.
  const std::size_t last_ending = text.find_last_of("\r\n");
  if (last_ending == std::string_view::npos) {
    throw BadLine(0, fmt::format("the line is longer than the limit of {} MiB", block_bytes >> 20U));
  }
  return last_ending + 1;
}

}  // namespace

LineSource::LineSource(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()), file_(open_stream(path, name_), gzclose) {}

bool LineSource::take(TextBlock& block) {
  if (!block.buffer) block.buffer = std::make_unique_for_overwrite<char[]>(block_bytes);
  char* const buffer = block.buffer.get();
  std::size_t size = carried_.copy(buffer, block_bytes);
  size += read(buffer + size, block_bytes - size);
  if (size == 0) return false;
  if (size < block_bytes && buffer[size - 1] != '\n') buffer[size++] = '\n';

  const std::string_view text(buffer, size);
  block.text = text.substr(0, length_of_whole_lines(text));
  carried_ = text.substr(block.text.size());
  return true;
}

std::size_t LineSource::read(char* buffer, std::size_t size) {
  const int count = gzread(file_.get(), buffer, static_cast<unsigned>(size));
  const int system_code = errno;
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) fail_to("read", name_, system_code);
  if (code == Z_MEM_ERROR) fail_to("read", name_, ENOMEM);
  if (code == Z_BUF_ERROR) refuse("{}: the gzip data ends early, so the file has been cut off", name_);
  if (code != Z_OK) refuse("{}: the gzip data is corrupt", name_);
  return static_cast<std::size_t>(count);
}

void LineSource::refuse_line(std::int64_t line, std::string_view cause) const {
  refuse("{}, line {}: {}", name_, line, cause);
}

}  // namespace warpsolve::detail
