// The host's threads as a Context.
#pragma once

#include <algorithm>

#include "kernels/core/context.hpp"
#include "kernels/core/thread_pool.hpp"
#include "kernels/cpu/simd.hpp"

namespace warpsolve::detail::cpu {

class Allocator final : public detail::Allocator {
 public:
  void copy(void* to, const void* from, std::size_t bytes) const override;
  void clear(void* to, std::size_t bytes) const override;
  void wait() const override {}

 private:
  void* acquire(std::size_t bytes) override;
  void release(void* data, std::size_t bytes) noexcept override;
};

class Context : public detail::Context {
 public:
  /// 0 threads is one for each core. `simd` is one of simd_levels().
  explicit Context(int threads, Simd simd = simd_levels().back(), Ranks& ranks = lone_rank())
      : detail::Context(Memory::host, ranks), pool_(threads), simd_(simd) {}

  [[nodiscard]] Allocator& allocator() override { return allocator_; }
  [[nodiscard]] std::string name() const override;
  void check_location(const void* data, Memory claimed, const char* operand) const override;

  [[nodiscard]] ThreadPool& pool() { return pool_; }
  [[nodiscard]] Simd simd() const { return simd_; }

  template <class Visit>
  void for_each(std::int64_t count, const Visit& visit) {
    for_each_part(count, [&](int, std::int64_t first, std::int64_t last) {
      for (std::int64_t k = first; k < last; ++k) visit(k);
    });
  }
  static std::int64_t exclusive_sum(std::int64_t* counts, std::int64_t size);

 protected:
  /// Many more than threads, since the items' costs may differ widely.
  [[nodiscard]] int parts_of(std::int64_t count) const {
    constexpr std::int64_t least_part = 1024;
    return static_cast<int>(std::clamp<std::int64_t>(count / least_part, 1, 16 * pool_.threads()));
  }

  template <class Visit>
  void for_each_part(std::int64_t count, const Visit& visit) {
    const int parts = parts_of(count);
    const std::int64_t each = ceil_div(count, parts);
    pool_.run(parts, [&](int part) {
      visit(part, std::min(part * each, count), std::min((part + 1) * each, count));
    });
  }

 private:
  ThreadPool pool_;
  Simd simd_;
  Allocator allocator_;
};

}  // namespace warpsolve::detail::cpu
