#pragma once

#include <string>
#include <vector>

#include "io/file_content.hpp"
#include "io/zip_format.hpp"

namespace warpsolve::detail {

/// Never goes back, so a pipe will do, and always uses 64-bit sizes, so small files test what large ones
/// need.
class ZipWriter {
 public:
  ZipWriter(OutputFile& file, bool compress, int threads)
      : file_(file), method_(compress ? zip::deflated : zip::stored), threads_(threads) {}

  void add(const std::string& name, const FileContent& content);
  void finish();

 private:
  void write(std::string_view bytes);

  OutputFile& file_;
  std::uint16_t method_;
  int threads_;
  std::int64_t written_ = 0;
  std::vector<ZipMember> members_;
};

}  // namespace warpsolve::detail
