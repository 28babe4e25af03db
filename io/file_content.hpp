#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "io/output_file.hpp"

namespace warpsolve::detail {

/// The content of a file, or of a member of an archive, in a form that threads can share.
struct FileContent {
  std::string header;
  std::int64_t items = 0;
  /// Appends the items from `first` up to `last`. Thread-safe.
  std::function<void(std::int64_t first, std::int64_t last, std::string& bytes)> print;
};

struct Piece {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::string bytes;
  std::int64_t plain_size = 0;  ///< With `crc`, for `encode` to leave to `deliver`.
  std::uint32_t crc = 0;
};

/// Prints and encodes pieces on every thread, and delivers them in order. The first has the header.
void for_each_piece(const FileContent& content, int threads, const std::function<void(Piece&)>& encode,
                    const std::function<void(const Piece&)>& deliver);

void write_content(OutputFile& file, const FileContent& content, int threads);

}  // namespace warpsolve::detail
