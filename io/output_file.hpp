#pragma once

#include <filesystem>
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
  void send(std::string_view bytes);
  void name_temporary();

  std::string name_;
  std::filesystem::path target_;     // Empty when writing directly.
  std::filesystem::path temporary_;  // Empty while the file has no name.
  int descriptor_ = -1;
  bool compressed_ = false;
  std::string pending_;
};

/// Throws now what writing to `path` would throw later, and touches nothing. A regular file's name must end
/// in `extension` (such as ".csv"), with or without ".gz" after it.
void check_output(const std::filesystem::path& path, std::string_view extension);

/// check_output() for write_matrix() and write_vector().
void check_matrix_output(const std::filesystem::path& path);

/// Whether `path` is "-" or another name for this process's standard output.
bool is_standard_output(const std::filesystem::path& path);

}  // namespace warpsolve::detail
