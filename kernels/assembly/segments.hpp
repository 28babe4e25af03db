// Separate buffers, as places in one packed vector.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>
#include <warpsolve/assembly_types.hpp>

namespace warpsolve::detail {

struct Segment {
  std::byte* data;
  std::int64_t start;  ///< In bytes of the packed vector. It ends where the next starts.
};

class SegmentList {
 public:
  /// Refuses lengths whose sum overflows.
  explicit SegmentList(std::span<const ByteRange> buffers);

  /// The buffers that are not empty, and then one that marks the end.
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] std::int64_t bytes() const { return segments_.back().start; }
  /// The widest word, of up to 16 bytes, in which all can be copied to or from `packed`.
  [[nodiscard]] int word_bytes(const void* packed) const;
  /// Refuses a copy whose result would depend on the order of its writes.
  void check_apart(ByteRange packed, bool packing) const;

  DeviceVector<Segment> on_device{};
  int device = -1;

 private:
  struct Extent {
    std::uintptr_t begin;
    std::uintptr_t end;
    std::size_t number;
  };

  std::vector<Segment> segments_;
  std::vector<Extent> by_address_;  ///< Without those that lie within another, so the ends ascend too.
  std::optional<std::pair<std::size_t, std::size_t>> overlap_;
  std::uintptr_t low_bits_ = 0;
};

}  // namespace warpsolve::detail
