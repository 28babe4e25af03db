#include "kernels/cpu/buffer.hpp"

#include <atomic>
#include <cstdint>

#include "kernels/cpu/huge_pages.hpp"

namespace warpsolve::detail::cpu {
namespace {

bool wants_huge_pages(std::size_t bytes) { return bytes >= huge_page; }
std::size_t whole_pages(std::size_t bytes) { return (bytes + huge_page - 1) / huge_page * huge_page; }

/// Arrays that all began on a huge page would meet in the same cache sets when read in step.
std::size_t next_stagger() {
  static std::atomic<std::size_t> count{0};
  return count++ % 16 * 75 * cache_line;
}

}  // namespace

void* allocate_bytes(std::size_t bytes) {
  if (!wants_huge_pages(bytes)) return operator new(bytes, std::align_val_t{cache_line});
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  const std::size_t stagger = next_stagger();
  return take_pages(whole_pages(stagger + bytes)) + stagger;
}

void free_bytes(void* data, std::size_t bytes) noexcept {
  if (wants_huge_pages(bytes)) {
    const std::size_t stagger = reinterpret_cast<std::uintptr_t>(data) % huge_page;
    return_pages(static_cast<std::byte*>(data) - stagger, whole_pages(stagger + bytes));
  } else {
    operator delete(data, std::align_val_t{cache_line});
  }
}

}  // namespace warpsolve::detail::cpu
