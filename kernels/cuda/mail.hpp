// Blocks that run at once hand each other values through global memory, with no fence and no barrier. Each 32
// bits of a value travel with a tag in one 64-bit word, which is stored whole: so a reader that sees the tag has
// the value. That costs one trip to L2, where a grid barrier costs three.
#pragma once

#include <cstdint>

namespace warpsolve::detail::cuda {

template <class U>
struct alignas(sizeof(U) % 8 == 0 ? 16 : 8) Letter {
  static constexpr int word_count = sizeof(U) / 4;
  std::uint64_t words[word_count];
};

/// Rounds of letters take turns in this many slots, so that a fast sender overwrites nothing still unread.
/// Mail starts zeroed, and tags start at 1.
inline constexpr unsigned mail_slots = 4;

}  // namespace warpsolve::detail::cuda
