// The parts of PKWARE's APPNOTE that .npz files use. Debian 12's minizip misreads 64-bit sizes.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace warpsolve::detail {

static_assert(std::endian::native == std::endian::little,
              "Numbers are copied to and from files as they are.");

namespace zip {

inline constexpr std::string_view local_header = "PK\3\4";
inline constexpr std::string_view data_descriptor = "PK\7\10";
inline constexpr std::string_view directory_entry = "PK\1\2";
inline constexpr std::string_view directory_end = "PK\5\6";
inline constexpr std::string_view directory_end64 = "PK\6\6";
inline constexpr std::string_view end64_locator = "PK\6\7";

inline constexpr std::uint16_t stored = 0;
inline constexpr std::uint16_t deflated = 8;

/// In a 32-bit field: the value is in the extra field of this number.
inline constexpr std::int64_t see_extra = 0xFFFFFFFF;
inline constexpr std::int64_t extra64 = 1;

}  // namespace zip

struct ZipMember {
  std::string name{};
  std::uint16_t method = zip::stored;
  std::uint32_t crc = 0;
  std::int64_t size = 0;
  std::int64_t packed_size = 0;
  std::int64_t offset = 0;  ///< Of its local header.
};

}  // namespace warpsolve::detail
