#include "io/zip_writer.hpp"

#include <zlib.h>

#include "io/compress.hpp"

namespace warpsolve::detail {
namespace {

constexpr int zip64_version = 45;

std::string field(std::size_t width, std::uint64_t value) {
  return {reinterpret_cast<const char*>(&value), width};
}

/// The fields that a local header and a directory entry share.
std::string describe(const ZipMember& member, std::size_t extra_bytes) {
  constexpr int sizes_follow_data = 8;
  constexpr int first_of_january_1980 = 0x21;  // So that the same matrix gives the same file.
  return field(2, zip64_version) + field(2, sizes_follow_data) + field(2, member.method) + field(2, 0) +
         field(2, first_of_january_1980) + field(4, member.crc) + field(4, zip::see_extra) +
         field(4, zip::see_extra) + field(2, member.name.size()) + field(2, extra_bytes);
}

std::string extra_field(const std::string& figures) {
  return field(2, zip::extra64) + field(2, figures.size()) + figures;
}

}  // namespace

void ZipWriter::write(std::string_view bytes) {
  file_.write_encoded(bytes);
  written_ += std::ssize(bytes);
}

void ZipWriter::add(const std::string& name, const FileContent& content) {
  ZipMember& member = members_.emplace_back(ZipMember{.name = name, .method = method_, .offset = written_});
  const std::string extra = extra_field(field(8, 0) + field(8, 0));
  write(std::string(zip::local_header) + describe(member, extra.size()) + name + extra);
  const std::int64_t start = written_;
  for_each_piece(
      content, threads_,
      [&](Piece& piece) {
        piece.plain_size = std::ssize(piece.bytes);
        piece.crc = crc32_z(0, reinterpret_cast<const Bytef*>(piece.bytes.data()), piece.bytes.size());
        if (method_ == zip::deflated) piece.bytes = deflate_blocks(piece.bytes);
      },
      [&](const Piece& piece) {
        member.crc = crc32_combine(member.crc, piece.crc, piece.plain_size);
        member.size += piece.plain_size;
        write(piece.bytes);
      });
  if (method_ == zip::deflated) write(last_deflate_block);
  member.packed_size = written_ - start;
  write(std::string(zip::data_descriptor) + field(4, member.crc) + field(8, member.packed_size) +
        field(8, member.size));
}

void ZipWriter::finish() {
  const std::int64_t start = written_;
  for (const ZipMember& member : members_) {
    const std::string extra =
        extra_field(field(8, member.size) + field(8, member.packed_size) + field(8, member.offset));
    const std::string comment_disk_and_attributes(10, '\0');
    write(std::string(zip::directory_entry) + field(2, zip64_version) + describe(member, extra.size()));
    write(comment_disk_and_attributes + field(4, zip::see_extra));
    write(member.name + extra);
  }
  const std::int64_t end = written_;
  const std::size_t count = members_.size();
  constexpr int rest_of_record = 44;
  write(std::string(zip::directory_end64) + field(8, rest_of_record) + field(2, zip64_version) +
        field(2, zip64_version) + field(8, 0) + field(8, count) + field(8, count) + field(8, end - start) +
        field(8, start));
  write(std::string(zip::end64_locator) + field(4, 0) + field(8, end) + field(4, 1));
  write(std::string(zip::directory_end) + field(4, 0) + field(2, count) + field(2, count) +
        field(4, end - start) + field(4, zip::see_extra) + field(2, 0));
}

}  // namespace warpsolve::detail
