#include "io/line_source.hpp"

#include "io/limits.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

std::size_t length_of_whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);  // Its line feed may be yet to come.
  const std::size_t last_ending = text.find_last_of("\r\n");
  if (last_ending == std::string_view::npos) {
    throw BadLine(0, fmt::format("the line is longer than the limit of {} MiB", block_bytes >> 20U));
  }
  return last_ending + 1;
}

}  // namespace

bool LineSource::take(TextBlock& block) {
  if (!block.buffer) block.buffer = std::make_unique_for_overwrite<char[]>(block_bytes);
  char* const buffer = block.buffer.get();
  std::size_t size = carried_.copy(buffer, block_bytes);
  size += bytes_->read(buffer + size, block_bytes - size);
  if (size == 0) return false;
  if (size < block_bytes && buffer[size - 1] != '\n') buffer[size++] = '\n';

  const std::string_view text(buffer, size);
  block.text = text.substr(0, length_of_whole_lines(text));
  carried_ = text.substr(block.text.size());
  taken_ += std::ssize(block.text);
  return true;
}

void LineSource::check_padding(std::int64_t bytes, std::int64_t entries, std::int64_t line) const {
  if (bytes <= free_text_bytes + text_bytes_per_entry * entries) return;
  refuse_line(line, fmt::format("comments and blanks pass the limit of {} MiB plus {} bytes an entry",
                                free_text_bytes >> 20, text_bytes_per_entry));
}

void LineSource::refuse_line(std::int64_t line, std::string_view cause) const {
  refuse("{}, line {}: {}", name(), line, cause);
}

}  // namespace warpsolve::detail
