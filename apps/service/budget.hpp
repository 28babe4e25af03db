#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <utility>

namespace warpsolve::service {

/// A limited amount, of bytes or places, that threads take shares of. It must outlive them.
class Budget {
 public:
  class Share {
   public:
    Share() = default;
    explicit Share(Budget& budget) : budget_(&budget) {}
    Share(Share&& other) noexcept : budget_(other.budget_), size_(std::exchange(other.size_, 0)) {}
    Share& operator=(Share&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(size_, other.size_);
      other.release();
      return *this;
    }
    ~Share() { release(); }

    [[nodiscard]] double size() const { return static_cast<double>(size_); }
    [[nodiscard]] Budget& budget() const { return *budget_; }

    /// Changes nothing unless it fits. A double, as a product of declared sizes may overflow any integer.
    [[nodiscard]] bool resize(double size) {
      if (size > static_cast<double>(budget_->limit_)) return false;
      const std::int64_t growth = std::llround(size) - size_;
      std::int64_t used = budget_->used_;
      do {
        if (used + growth > budget_->limit_) return false;
      } while (!budget_->used_.compare_exchange_weak(used, used + growth));
      size_ += growth;
      return true;
    }

    /// Moves some of this into a new share.
    [[nodiscard]] Share split(double size) {
      Share part(*budget_);
      part.size_ = std::llround(size);
      size_ -= part.size_;
      return part;
    }

    void release() noexcept {
      if (size_ > 0) budget_->used_ -= std::exchange(size_, 0);
    }

   private:
    Budget* budget_ = nullptr;
    std::int64_t size_ = 0;
  };

  explicit Budget(std::int64_t limit) : limit_(limit) {}

  [[nodiscard]] std::int64_t limit() const { return limit_; }
  [[nodiscard]] std::int64_t used() const { return used_; }

 private:
  std::int64_t limit_;
  std::atomic<std::int64_t> used_{0};
};

}  // namespace warpsolve::service
