#include "kernels/cpu/huge_pages.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "kernels/cpu/buffer.hpp"

namespace warpsolve::detail::cpu {
namespace {

TEST(HugePages, ReturnedRunsAreSplitAndJoinedOnlyWhileTheyAreReused) {
  {
    const PageReuse reuse;
    std::byte* const whole = take_pages(3 * huge_page);
    *whole = std::byte{7};
    return_pages(whole, 3 * huge_page);
    std::byte* const head = take_pages(huge_page);
    std::byte* const tail = take_pages(2 * huge_page);
    EXPECT_EQ(tail, whole + huge_page);
    return_pages(head, huge_page);
    return_pages(tail, 2 * huge_page);
    ASSERT_EQ(take_pages(3 * huge_page), whole);
    EXPECT_EQ(*whole, std::byte{7});
    return_pages(whole, 3 * huge_page);
  }
  std::byte* const fresh = take_pages(3 * huge_page);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(fresh) % huge_page, 0);
  EXPECT_EQ(*fresh, std::byte{0});
  return_pages(fresh, 3 * huge_page);
}

TEST(HugePages, LiveArraysNeverOverlap) {
  const PageReuse reuse;
  std::mt19937 lots(huge_page);
  std::vector<Array<char>> arrays(6);
  for (int turn = 0; turn < 60; ++turn) {
    Array<char>& array = arrays[lots() % arrays.size()];
    EXPECT_TRUE(std::ranges::all_of(array, [&](char mark) { return mark == array.front(); }));
    array = Array<char>(huge_page / 2 + lots() % (3 * huge_page), static_cast<char>(turn));
  }
  for (const Array<char>& array : arrays) EXPECT_EQ(std::ranges::count(array, array.front()), array.size());
}

}  // namespace
}  // namespace warpsolve::detail::cpu
