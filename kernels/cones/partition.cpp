#include "kernels/cones/partition.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail::cones {
namespace {

// Four terabytes of floats. Below it, counts of tasks fit an int.
constexpr std::int64_t longest_vector = std::int64_t{1} << 40;

[[noreturn]] void refuse_length() {
  refuse("the cones' sizes add up to more than {} elements", longest_vector);
}

}  // namespace

Partition::Partition(std::int64_t count, std::int64_t size) : count_(count), common_size_(size) {
  if (count < 0) refuse("the number of cones is {}; it must not be negative", count);
  if (size < 1) refuse("the cone size is {}; it must be at least 1", size);
  if (count > longest_vector / size) refuse_length();
}

Partition::Partition(std::span<const std::int64_t> sizes)
    : count_(std::ssize(sizes)), common_size_(sizes.empty() ? 1 : sizes[0]) {
  std::int64_t length = 0;
  for (std::int64_t cone = 0; cone < count_; ++cone) {
    if (sizes[cone] < 1) refuse("sizes[{}] is {}; a cone's size must be at least 1", cone, sizes[cone]);
    if (sizes[cone] > longest_vector - length) refuse_length();
    length += sizes[cone];
    if (sizes[cone] != common_size_) common_size_ = 0;
  }
  if (common_size_ > 0) return;
  starts_.resize(count_ + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
}

std::int64_t Partition::cone_at(std::int64_t element) const {
  if (common_size_ > 0) return std::min(element / common_size_, count_);
  return std::upper_bound(starts_.begin(), starts_.end(), element) - starts_.begin() - 1;
}

}  // namespace warpsolve::detail::cones
