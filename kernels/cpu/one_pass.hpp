// The one-pass sweep. A task takes its rows a block at a time: it forms the block's part of t, and adds the
// block's share of A^H t to its window of g while the block is still in cache. Systems share
// each block, so only the first waits for memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/layout.hpp"
#include "kernels/cpu/windows.hpp"

namespace warpsolve::detail::cpu {

inline constexpr std::int64_t most_block_rows = 512;
/// What a block's values should take, if its rows allow: within a first-level cache.
inline constexpr std::int64_t block_bytes = 16 << 10;

/// Fewer systems do better to take turns on each block.
inline constexpr std::size_t fewest_joined = 4;

struct Block {
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::int64_t first_value = 0;  ///< Where it is stored, counting zero fill.
  std::int64_t values = 0;
  ColumnSpan columns{};  ///< All that its kernels read of x, or write of g.
};

/// A storage format for the one-pass sweep. The kernels' x and g point at the block's first column.
template <class T>
class RowBlocks {
 public:
  virtual ~RowBlocks() = default;
  /// t = block x
  virtual void forward(const Block& block, const T* x, T* t) const = 0;
  /// g += block^H t
  virtual void adjoint(const Block& block, const T* t, T* g) const = 0;
  /// The same for each of several systems, with the same bits. `block` may then be neighbouring ones joined,
  /// of up to shared_rows().
  virtual void forward_shared(const Block& block, std::span<const T* const> x, std::span<T* const> t) const {
    for (std::size_t k = 0; k < x.size(); ++k) forward(block, x[k], t[k]);
  }
  virtual void adjoint_shared(const Block& block, std::span<const T* const> t, std::span<T* const> g) const {
    for (std::size_t k = 0; k < t.size(); ++k) adjoint(block, t[k], g[k]);
  }
  [[nodiscard]] virtual std::int64_t shared_rows() const { return 0; }
  virtual void for_each_entry(const Block& block, const EntryVisitor<T>& visit) const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;

  std::vector<Block> blocks;
};

template <class T>
std::unique_ptr<Layout<T>> make_one_pass(std::unique_ptr<RowBlocks<T>> storage, std::int64_t cols, int tasks,
                                         Simd simd);

/// On the pool's threads.
template <class Visit>
void for_each_block(std::vector<Block>& blocks, ThreadPool& pool, const Visit& visit) {
  const std::int64_t count = std::ssize(blocks);
  const auto tasks = static_cast<int>(std::min<std::int64_t>(count, 8 * pool.threads()));
  pool.run(tasks, [&](int task) {
    for (std::int64_t k = count * task / tasks; k < count * (task + 1) / tasks; ++k) visit(blocks[k]);
  });
}

enum class Half : std::uint8_t { forward, adjoint };

/// Fetches the next block while this one is worked on, half of it in each half. The hardware's prefetcher
/// would leave the memory idle throughout the adjoint, which reads from cache.
template <class U>
class Lookahead {
 public:
  /// The present block is `count` elements of `array`, from `first`.
  WARPSOLVE_INLINE Lookahead(const Array<U>& array, std::int64_t first, std::int64_t count, Half half)
      : next_(array.data() + std::min(first + count, std::ssize(array) - count) +
              (half == Half::adjoint ? count / 2 : 0)) {}

  /// Call at least once in every two cache lines of the present block.
  WARPSOLVE_INLINE void reached(std::size_t element) const {
    __builtin_prefetch(reinterpret_cast<const char*>(next_) + element * (sizeof(U) / 2), 0, 2);
  }

 private:
  const U* next_;
};

}  // namespace warpsolve::detail::cpu
