#include "kernels/assembly/segments.hpp"

#include <algorithm>
#include <bit>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail {

SegmentList::SegmentList(std::span<const ByteRange> buffers) {
  std::vector<Extent> extents;
  extents.reserve(buffers.size());
  segments_.reserve(buffers.size() + 1);
  std::int64_t start = 0;
  for (std::size_t number = 0; number < buffers.size(); ++number) {
    const auto [data, length] = buffers[number];
    if (length == 0) continue;
    if (std::cmp_greater(length, INT64_MAX - start))
      refuse("the buffers' sizes in bytes add up to more than 63 bits");
    segments_.push_back({static_cast<std::byte*>(const_cast<void*>(data)), start});
    start += static_cast<std::int64_t>(length);
    const auto begin = reinterpret_cast<std::uintptr_t>(data);
    extents.push_back({begin, begin + length, number});
    low_bits_ |= begin | length;
  }
  segments_.push_back({nullptr, start});

  std::ranges::sort(extents, {}, &Extent::begin);
  by_address_.reserve(extents.size());
  for (const Extent& extent : extents) {
    if (!by_address_.empty() && extent.begin < by_address_.back().end) {
      if (!overlap_) overlap_ = std::minmax(by_address_.back().number, extent.number);
      if (extent.end <= by_address_.back().end) continue;
    }
    by_address_.push_back(extent);
  }
}

int SegmentList::word_bytes(const void* packed) const {
  return static_cast<int>(1U << static_cast<unsigned>(
                              std::countr_zero(low_bits_ | reinterpret_cast<std::uintptr_t>(packed) | 16U)));
}

void SegmentList::check_apart(ByteRange packed, bool packing) const {
  if (!packing && overlap_) {
    refuse("buffers {} and {} overlap, so they cannot both be written", overlap_->first, overlap_->second);
  }
  const auto begin = reinterpret_cast<std::uintptr_t>(packed.data);
  const auto next = std::ranges::upper_bound(by_address_, begin, {}, &Extent::end);
  if (next != by_address_.end() && next->begin < begin + packed.bytes) {
    refuse("packed overlaps buffer {}", next->number);
  }
}

}  // namespace warpsolve::detail
