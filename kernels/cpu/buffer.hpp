// Arrays for kernels.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace warpsolve::detail::cpu {

inline constexpr std::size_t cache_line = 64;

/// Aligned to a cache line. Large arrays ask for huge pages, without which a gather waits for the page
/// tables.
void* allocate_bytes(std::size_t bytes);
void free_bytes(void* data, std::size_t bytes) noexcept;

template <class T>
struct KernelAllocator {
  using value_type = T;

  KernelAllocator() = default;
  template <class U>
  explicit KernelAllocator(const KernelAllocator<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_bytes(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) noexcept { free_bytes(data, count * sizeof(T)); }
  template <class U>
  void construct(U* place) {
    new (place) U;
  }
  friend bool operator==(KernelAllocator, KernelAllocator) { return true; }
};

/// Array<T>(count) leaves its elements unset, so that the threads that fill it also fault in its pages.
template <class T>
using Array = std::vector<T, KernelAllocator<T>>;

template <class T>
std::size_t bytes_of(const T& array) {
  return array.size() * sizeof(array[0]);
}

}  // namespace warpsolve::detail::cpu
