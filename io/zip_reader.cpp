#include "io/zip_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <utility>

#include "io/limits.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

[[noreturn]] void refuse_structure(const InputFile& archive) {
  refuse("{}: the zip archive's directory is corrupt", archive.name());
}

/// Takes fields from the front of some bytes of an archive.
class Fields {
 public:
  Fields(const InputFile& archive, std::string_view bytes)
      : archive_(archive), bytes_(bytes.begin(), bytes.end()) {}

  [[nodiscard]] bool empty() const { return taken_ == bytes_.size(); }

  std::string_view take(std::size_t count) {
    if (count > bytes_.size() - taken_) refuse_structure(archive_);
    return {bytes_.data() + std::exchange(taken_, taken_ + count), count};
  }

  Fields part(std::size_t count) { return {archive_, take(count)}; }

  std::int64_t number(std::size_t width) {
    // No file is this long, and sums of such figures cannot overflow.
    constexpr std::uint64_t absurd = std::uint64_t{1} << 48U;
    std::uint64_t value = 0;
    take(width).copy(reinterpret_cast<char*>(&value), width);
    if (value > absurd) refuse_structure(archive_);
    return static_cast<std::int64_t>(value);
  }

  /// Then skips fields that do not matter here.
  Fields& expect(std::string_view signature, std::size_t skipped) {
    if (!take(signature.size() + skipped).starts_with(signature)) refuse_structure(archive_);
    return *this;
  }

 private:
  const InputFile& archive_;
  std::vector<char> bytes_;
  std::size_t taken_ = 0;
};

std::string bytes_at(const InputFile& archive, std::int64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  archive.read_at(offset, bytes.data(), count);
  return bytes;
}

std::string read_directory(const InputFile& archive) {
  constexpr std::size_t locator_bytes = 20;
  constexpr std::size_t end_bytes = 22;
  constexpr std::int64_t longest_tail =
      locator_bytes + end_bytes + 0xFFFF;  // A comment may follow the end record.
  const std::int64_t tail_start = std::max<std::int64_t>(*archive.size() - longest_tail, 0);
  const std::string tail = bytes_at(archive, tail_start, *archive.size() - tail_start);
  const std::size_t end = tail.rfind(zip::directory_end);
  if (end == std::string::npos || end + end_bytes > tail.size()) {
    refuse("{}: the zip archive has no directory at its end, so the file has been cut off", archive.name());
  }
  const bool wide = end >= locator_bytes && tail.substr(end - locator_bytes).starts_with(zip::end64_locator);
  const auto end64 = [&] {
    Fields locator(archive, tail.substr(end - locator_bytes));
    return bytes_at(archive, locator.expect(zip::end64_locator, 4).number(8), 56);
  };
  Fields record(archive, wide ? end64() : tail.substr(end));
  record.expect(wide ? zip::directory_end64 : zip::directory_end, wide ? 36 : 8);
  const std::int64_t size = record.number(wide ? 8 : 4);
  if (size > zip_directory_bytes) {
    refuse("{}: the zip archive's directory passes the limit of {} KiB", archive.name(),
           zip_directory_bytes >> 10);
  }
  return bytes_at(archive, record.number(wide ? 8 : 4), size);
}

ZipMember parse_entry(const InputFile& archive, Fields& entry) {
  ZipMember member;
  const bool encrypted = entry.expect(zip::directory_entry, 4).number(2) % 2 == 1;
  if (encrypted) refuse("{} is encrypted: unzip it with its password first", archive.name());
  member.method = entry.number(2);
  entry.take(4);
  member.crc = entry.number(4);
  member.packed_size = entry.number(4);
  member.size = entry.number(4);
  const std::int64_t name_bytes = entry.number(2);
  const std::int64_t extra_bytes = entry.number(2);
  const std::int64_t comment_bytes = entry.number(2);
  entry.take(8);
  member.offset = entry.number(4);
  member.name = entry.take(name_bytes);
  for (Fields extras = entry.part(extra_bytes); !extras.empty();) {
    const std::int64_t id = extras.number(2);
    Fields extra = extras.part(extras.number(2));
    if (id != zip::extra64) continue;
    for (std::int64_t* field : {&member.size, &member.packed_size, &member.offset}) {
      if (*field == zip::see_extra) *field = extra.number(8);
    }
  }
  entry.take(comment_bytes);
  if (member.offset + member.packed_size > *archive.size()) refuse_structure(archive);
  if (member.method == zip::stored && member.size != member.packed_size) refuse_structure(archive);
  return member;
}

class MemberSource final : public ByteSource {
 public:
  MemberSource(std::shared_ptr<const InputFile> archive, const ZipMember& member)
      : ByteSource(fmt::format("{}, member {}", archive->name(), excerpt(member.name))),
        archive_(std::move(archive)),
        member_(member),
        left_(member.size) {
    if (member.method != zip::stored && member.method != zip::deflated) {
      refuse("{} is packed by zip method {}, but only deflate is read", name(), member.method);
    }
    constexpr std::int64_t header_bytes = 30;
    Fields header(*archive_, bytes_at(*archive_, member.offset, header_bytes));
    const std::int64_t name_bytes = header.expect(zip::local_header, 22).number(2);
    next_ = member.offset + header_bytes + name_bytes + header.number(2);
    end_ = next_ + member.packed_size;
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~MemberSource() override { inflateEnd(&stream_); }

  [[nodiscard]] std::optional<std::int64_t> size() const override { return member_.size; }

  std::size_t read(char* buffer, std::size_t size) override {
    size = std::min<std::size_t>(size, left_);
    if (size == 0) return 0;
    member_.method == zip::stored ? fetch(buffer, size) : unpack(buffer, size);
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(buffer), size);
    left_ -= static_cast<std::int64_t>(size);
    if (left_ == 0 && crc_ != member_.crc) refuse("{} is corrupt: its checksum is wrong", name());
    return size;
  }

 private:
  void fetch(char* buffer, std::size_t size) {
    archive_->read_at(next_, buffer, size);
    next_ += static_cast<std::int64_t>(size);
  }

  void unpack(char* buffer, std::size_t size) {
    constexpr std::int64_t packed_bytes = 1 << 17;
    stream_.next_out = reinterpret_cast<Bytef*>(buffer);
    stream_.avail_out = static_cast<uInt>(size);
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        packed_.resize(std::min(packed_bytes, end_ - next_));
        fetch(packed_.data(), packed_.size());
        stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
        stream_.avail_in = static_cast<uInt>(packed_.size());
      }
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result == Z_MEM_ERROR) throw std::bad_alloc();
      if (result != Z_OK && (result != Z_STREAM_END || stream_.avail_out > 0)) {
        refuse("{} is corrupt: it does not unpack to the {} bytes declared", name(), member_.size);
      }
    }
  }

  std::shared_ptr<const InputFile> archive_;
  ZipMember member_;
  std::int64_t left_;
  std::int64_t next_ = 0;
  std::int64_t end_ = 0;
  uLong crc_ = 0;
  std::string packed_;
  z_stream stream_{};
};

}  // namespace

std::vector<ZipMember> list_members(InputFile& archive) {
  archive.allow_random_access();
  std::vector<ZipMember> members;
  std::int64_t unpacked = 0;
  for (Fields directory(archive, read_directory(archive)); !directory.empty();) {
    unpacked += members.emplace_back(parse_entry(archive, directory)).size;
  }
  archive.check_unpacked_size(unpacked);
  if (unpacked > std::max(free_unpacked_bytes, most_expansion * *archive.size())) {
    refuse("{} would unpack from {} to {} bytes, and past {} MiB the limit is {}-fold: save it uncompressed",
           archive.name(), *archive.size(), unpacked, free_unpacked_bytes >> 20, most_expansion);
  }
  return members;
}

std::unique_ptr<ByteSource> open_member(std::shared_ptr<const InputFile> archive, const ZipMember& member) {
  return std::make_unique<MemberSource>(std::move(archive), member);
}

}  // namespace warpsolve::detail
