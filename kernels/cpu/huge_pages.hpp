// The memory of large arrays, in whole huge pages.
#pragma once

#include <cstddef>

namespace warpsolve::detail::cpu {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// `bytes` is a multiple of huge_page, and so is the address. Throws std::bad_alloc.
std::byte* take_pages(std::size_t bytes);
void return_pages(std::byte* start, std::size_t bytes) noexcept;

/// While one lives, the pages that its thread returns serve the next arrays. A set-up frees most of what it
/// takes, and the system would clear each page again for every use.
class PageReuse {
 public:
  PageReuse();
  ~PageReuse();
  PageReuse(const PageReuse&) = delete;
  PageReuse& operator=(const PageReuse&) = delete;
};

}  // namespace warpsolve::detail::cpu
