// One of several runs of lines that together make up a Matrix Market file's body.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "io/entries.hpp"

namespace warpsolve::detail {

template <class T>
struct MarketPart {
  Entries<T> entries{};
  std::int64_t lines = 0;  ///< Up to the fault, if there is one.
  /// Why the next line is bad. Its number depends on the parts before.
  std::optional<std::string> fault{};
  bool lost_a_value = false;
};

/// Of a matrix that can be read in parts: refuses a pipe, gzip and other formats.
FileHeader read_divisible_header(const std::filesystem::path& path);

/// Of its size and of evenly spaced samples: it tells most stale copies from the file, but not all.
std::size_t digest_of_samples(const std::filesystem::path& path);

/// The parts have about equal bytes. Checks that span them are left to the caller.
template <Scalar T>
MarketPart<T> read_market_part(const std::filesystem::path& path, int part, int parts, ThreadPool& pool);

}  // namespace warpsolve::detail
