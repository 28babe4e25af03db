// Blocks that run at once hand each other values through global memory, with no fence and no barrier. A value
// travels with the number of its round in words that are stored whole, so a reader that sees the number has
// the value. That costs one trip to L2, where a grid barrier costs three.
#pragma once

#include <cstdint>

namespace warpsolve::detail::cuda {

/// Each 32 bits of the value, and then the round's tag.
template <class U>
struct alignas(sizeof(U) % 8 == 0 ? 16 : 8) TaggedValue {
  static constexpr int word_count = sizeof(U) / 2;
  /// Rounds take turns in this many slots, so that a fast sender overwrites nothing still unread.
  static constexpr unsigned slots = 4;
  std::uint32_t words[word_count];
};

/// Half a TaggedValue's size, for rounded partial sums: the lowest bit of each 8 bytes is given up, and flips
/// each time that a slot is used. So every round must fill its whole slot, and none may be skipped.
template <class U>
struct alignas(sizeof(U)) ParityValue {
  static constexpr int word_count = sizeof(U) / 4;
  static constexpr unsigned slots = 2;
  std::uint32_t words[word_count];
};

/// A zeroed exchange buffer holds nothing from this round.
inline constexpr unsigned first_tag = 2;

}  // namespace warpsolve::detail::cuda
