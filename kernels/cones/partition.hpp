#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpsolve::detail::cones {

/// Where each cone lies in the flat vector.
class Partition {
 public:
  /// Both refuse a size below 1, and a length that no memory could hold.
  Partition(std::int64_t count, std::int64_t size);
  explicit Partition(std::span<const std::int64_t> sizes);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t length() const { return start(count_); }
  /// 0 if the sizes differ.
  [[nodiscard]] std::int64_t common_size() const { return common_size_; }
  [[nodiscard]] std::int64_t start(std::int64_t cone) const {
    return common_size_ > 0 ? cone * common_size_ : starts_[cone];
  }
  [[nodiscard]] std::int64_t size(std::int64_t cone) const { return start(cone + 1) - start(cone); }
  /// The cone that holds an element, or count() past the end.
  [[nodiscard]] std::int64_t cone_at(std::int64_t element) const;

 private:
  std::int64_t count_;
  std::int64_t common_size_;
  std::vector<std::int64_t> starts_;
};

}  // namespace warpsolve::detail::cones
