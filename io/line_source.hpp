#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "io/byte_source.hpp"

namespace warpsolve::detail {

/// Whole lines: the text's last character ends one.
struct TextBlock {
  std::unique_ptr<char[]> buffer;
  std::string_view text;
};

/// Cuts a stream into blocks of lines, at places that depend on its text alone.
class LineSource {
 public:
  explicit LineSource(std::unique_ptr<ByteSource> bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] const std::string& name() const { return bytes_->name(); }

  /// Returns false at the end. Throws BadLine if the block's first line does not fit in it.
  bool take(TextBlock& block);
  /// Makes the unused end of the last block the start of the next.
  void put_back(std::string_view text) {
    carried_.insert(0, text);
    taken_ -= std::ssize(text);
  }
  /// It counts a line feed that the last line lacks.
  [[nodiscard]] std::int64_t bytes_taken() const { return taken_; }

  /// Refuses too much text for so few entries.
  void check_padding(std::int64_t bytes, std::int64_t entries, std::int64_t line) const;
  [[noreturn]] void refuse_line(std::int64_t line, std::string_view cause) const;

 private:
  std::unique_ptr<ByteSource> bytes_;
  std::string carried_;
  std::int64_t taken_ = 0;
};

}  // namespace warpsolve::detail
