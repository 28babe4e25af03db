#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <warpsolve/error.hpp>

#include "io/byte_source.hpp"

struct gzFile_s;

namespace warpsolve::detail {

inline bool is_gzip(std::string_view content) { return content.starts_with("\x1F\x8B"); }

/// A file unpacks to more than its reader allows.
class TooLarge : public Error {
 public:
  explicit TooLarge(const std::string& message) : Error(ErrorKind::invalid_input, message) {}
};

/// A file or pipe, opened once. Gzip is recognised by content, and undone.
class InputFile final : public ByteSource {
 public:
  /// "-" is standard input.
  explicit InputFile(const std::filesystem::path& path);
  /// A file in memory, which must outlive this, and may unpack to `most_bytes`.
  InputFile(std::string name, std::string_view content, std::int64_t most_bytes);

  /// The first few thousand bytes, whatever has been read.
  [[nodiscard]] std::string_view start() const { return start_; }
  [[nodiscard]] bool is_gzipped() const;

  /// Throws TooLarge.
  void check_unpacked_size(std::int64_t bytes) const;

  std::size_t read(char* buffer, std::size_t size) override;
  [[nodiscard]] std::optional<std::int64_t> size() const override { return size_; }

  /// Instead of read(): makes size() known and read_at() work, which takes copying a pipe to memory.
  void allow_random_access();
  /// Thread-safe. Refuses a range that is not all in the file.
  void read_at(std::int64_t offset, char* buffer, std::size_t size) const;

 private:
  void adopt(int descriptor);
  std::size_t read_stream(char* buffer, std::size_t size);

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_{nullptr, nullptr};
  std::string_view content_;  // Read in place, where there is no stream.
  std::int64_t most_bytes_;
  std::int64_t streamed_ = 0;
  int descriptor_ = -1;      // The stream owns it.
  std::int64_t origin_ = 0;  // Standard input may start within a file.
  std::optional<std::int64_t> size_;
  std::string start_;
  std::size_t start_read_ = 0;
};

}  // namespace warpsolve::detail
