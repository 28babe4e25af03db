#include "kernels/cpu/buffer.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

namespace warpsolve::detail::cpu {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

bool wants_huge_pages(std::size_t bytes) { return bytes >= huge_page; }

/// Arrays that all began on a huge page would meet in the same cache sets when read in step.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count{0};
  return count++ % 16 * 75 * cache_line;
}

}  // namespace

void* allocate_bytes(std::size_t bytes) {
  if (!wants_huge_pages(bytes)) return operator new(bytes, std::align_val_t{cache_line});
  const std::size_t stagger = next_stagger();
  auto* start = static_cast<std::byte*>(operator new(stagger + bytes, std::align_val_t{huge_page}));
  madvise(start, stagger + bytes, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  return start + stagger;
}

void free_bytes(void* data, std::size_t bytes) noexcept {
  if (wants_huge_pages(bytes)) {
    const std::size_t stagger = reinterpret_cast<std::uintptr_t>(data) % huge_page;
    operator delete(static_cast<std::byte*>(data) - stagger, std::align_val_t{huge_page});
  } else {
    operator delete(data, std::align_val_t{cache_line});
  }
}

}  // namespace warpsolve::detail::cpu
