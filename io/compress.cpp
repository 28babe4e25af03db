#include "io/compress.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <warpsolve/error.hpp>

namespace warpsolve::detail {
namespace {

std::string pack(std::string_view bytes, int window, int flush) {
  constexpr int default_memory_level = 8;
  constexpr std::size_t wrapper_bytes = 32;
  std::string packed(compressBound(bytes.size()) + wrapper_bytes, '\0');
  z_stream stream{};
  // Numbers compress little better at the slower levels.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window, default_memory_level, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw Error(ErrorKind::memory, "out of host memory while compressing");
  }
  stream.next_in = reinterpret_cast<const Bytef*>(std::to_address(bytes.begin()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const bool finished = deflate(&stream, flush) >= Z_OK && stream.avail_out > 0;
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (!finished) throw Error(ErrorKind::disk, "zlib failed to compress the output");
  return packed;
}

}  // namespace

std::string gzip_member(std::string_view bytes) { return pack(bytes, MAX_WBITS + 16, Z_FINISH); }
std::string deflate_blocks(std::string_view bytes) { return pack(bytes, -MAX_WBITS, Z_SYNC_FLUSH); }

}  // namespace warpsolve::detail
