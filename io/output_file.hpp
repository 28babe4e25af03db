#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

namespace warpsolve::detail {

/// Replaces a file whole or not at all, keeping its permissions and following symbolic links. Devices, pipes
/// and "-" (standard output) are written directly. A name that ends in .gz is compressed.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  /// Without commit(), leaves the target as it was and nothing beside it.
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view text);
  void commit();

  /// The two halves of write(), so that threads can share the compressing. encode() is thread-safe.
  void encode(std::string& text) const;
  void write_encoded(std::string_view bytes);

 private:
  void flush();
  void name_temporary();

  std::string name_;
  std::filesystem::path target_;     // Empty when writing directly.
  std::filesystem::path temporary_;  // Empty while the file has no name.
  int descriptor_ = -1;
  bool compressed_ = false;
  std::string pending_;
};

/// An OutputFile written at one go.
void write_file(const std::filesystem::path& path, std::string_view content);

/// Whether it is named as an OutputFile is before commit(). Only a killed process leaves one behind.
bool is_temporary_output(const std::filesystem::path& path);

/// In any letter case.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

/// Throws now what writing to `path` would throw later, and touches nothing. Returns the one of `extensions`
/// that the name ends in, with or without ".gz" after it. A device or pipe needs none, and then gets the
/// first.
std::string_view check_output(const std::filesystem::path& path,
                              std::initializer_list<std::string_view> extensions);

/// Whether `path` is "-" or another name for this process's standard output.
bool is_standard_output(const std::filesystem::path& path);

}  // namespace warpsolve::detail
