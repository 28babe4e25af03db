// What keeps a small or endless file from costing much. docs/files.md states each of these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace warpsolve::detail {

inline constexpr std::int64_t any_size = std::numeric_limits<std::int64_t>::max();

/// The unit of parallel parsing, and so the longest line with its ending.
inline constexpr std::size_t block_bytes = 1 << 20;

/// A file may hold this much text, and this much more for each entry. An entry needs under 100 bytes.
inline constexpr std::int64_t free_text_bytes = 64 << 20;
inline constexpr std::int64_t text_bytes_per_entry = 1024;

/// Empty rows and columns cost memory but no text, so a dimension past the first figure needs entries.
inline constexpr std::int64_t free_dimension = 1 << 24;
inline constexpr std::int64_t dimension_per_entry = 64;

/// Vectors are held dense, and each costs a solve: a file with more of them than this, or with more than
/// free_dimension elements, needs an entry for each.
inline constexpr std::int64_t free_vectors = 1 << 16;

/// Plain columns begin within so many lines that have content.
inline constexpr std::size_t table_opening_lines = 64;

/// Entries past the declared number are counted for the message, but no further than this.
inline constexpr std::int64_t surplus_entries_counted = 1 << 22;

/// A file with fewer entries that declares too many for memory is more usefully told that it is short.
inline constexpr std::int64_t entries_before_memory_check = 1 << 20;

/// NumPy's own default. The header of a plain array needs about 100.
inline constexpr std::size_t npy_header_bytes = 10000;
/// A sparse matrix has six members, and needs under 1 KiB.
inline constexpr std::int64_t zip_directory_bytes = 1 << 16;

/// An archive that unpacks to more than the first figure may do so by the second factor at most. Deflate can
/// reach 1,032, but not at the level that ZipWriter uses.
inline constexpr std::int64_t free_unpacked_bytes = 256 << 20;
inline constexpr std::int64_t most_expansion = 256;

}  // namespace warpsolve::detail
