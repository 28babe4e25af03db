#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace warpsolve::detail {

/// Whole lines: the text's last character ends one.
struct TextBlock {
  std::unique_ptr<char[]> buffer;
  std::string_view text;
};

/// Cuts a plain or gzipped stream into blocks of lines, at places that depend on its text alone.
class LineSource {
 public:
  explicit LineSource(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Returns false at the end. Throws BadLine if the block's first line does not fit in it.
  bool take(TextBlock& block);
  /// Makes the unused end of the last block the start of the next.
  void put_back(std::string_view text) { carried_.insert(0, text); }

  [[noreturn]] void refuse_line(std::int64_t line, std::string_view cause) const;

 private:
  std::size_t read(char* buffer, std::size_t size);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string carried_;
};

}  // namespace warpsolve::detail
