// Pieces of a file are compressed apart, so that threads can share the work.
#pragma once

#include <string>
#include <string_view>

namespace warpsolve::detail {

/// Such members in a row are one gzip file.
std::string gzip_member(std::string_view bytes);

/// Such blocks in a row, and then last_deflate_block, are one deflate stream.
std::string deflate_blocks(std::string_view bytes);
inline constexpr std::string_view last_deflate_block{"\3\0", 2};

}  // namespace warpsolve::detail
