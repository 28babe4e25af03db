// Which layouts the GPU planner offers, in which order.
#include "kernels/plan/plan.hpp"

#include <gmock/gmock.h>

#include "kernels/plan/graph_length.hpp"
#include "tests/plan/cards.hpp"

namespace warpsolve::detail {
namespace {

using enum LayoutKind;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr MatrixStatistics small_dense{700, 2300, 1200000, 8, 1800};
constexpr MatrixStatistics small_stencil{12000, 12000, 59000, 8, 5, 5};
constexpr MatrixStatistics large_dense{9000, 21000, 130000000, 8, 15000};
constexpr MatrixStatistics large_stencil{9000000, 9000000, 62000000, 8, 7, 7};
constexpr MatrixStatistics short_rows{900000, 5000, 45000000, 8, 50};
constexpr MatrixStatistics long_rows{150000, 250000, 120000000, 4, 1000};
constexpr MatrixStatistics uneven{3000000, 3000000, 40000000, 8, 90000};

std::vector<LayoutKind> kinds(const MatrixStatistics& matrix, const PlanRequest& request = {},
                              const DeviceFacts& card = h100) {
  std::vector<LayoutKind> offered;
  for (const Candidate& candidate : plan(matrix, card, request)) offered.push_back(candidate.kind);
  return offered;
}

std::vector<LayoutKind> rivals(const MatrixStatistics& matrix, const PlanRequest& request) {
  return plan(matrix, h100, request).front().rivals;
}

TEST(Plan, EachKindOfMatrixGetsItsLayoutFirst) {
  EXPECT_EQ(kinds(small_dense).front(), resident_bitmap);
  EXPECT_EQ(kinds(small_stencil).front(), resident_rows);
  EXPECT_EQ(kinds(large_dense).front(), bitmap);
  EXPECT_EQ(kinds(large_stencil).front(), diagonals);
  EXPECT_EQ(kinds(short_rows).front(), panels);
}

TEST(Plan, WhatNoOnePassLayoutHoldsGoesToATrial) {
  EXPECT_THAT(rivals(long_rows, {.kernels = Kernels::ours}), ElementsAre(strips));
  EXPECT_THAT(rivals(uneven, {.kernels = Kernels::ours}), ElementsAre(strips, slabs));
  EXPECT_THAT(rivals(uneven, {}), ElementsAre(strips, slabs, cusparse));
  EXPECT_THAT(kinds(uneven, {.kernels = Kernels::cusparse}), ElementsAre(cusparse));
}

TEST(Plan, ASmallMatrixThatCannotResideGetsATrialOnlyIfUneven) {
  EXPECT_THAT(rivals({12000, 12000, 170000, 8, 11000}, {.kernels = Kernels::ours}), ElementsAre(strips));
  EXPECT_THAT(rivals({200000, 200000, 800000, 8, 9}, {.kernels = Kernels::ours}), IsEmpty());
}

TEST(Plan, AShortRunSkipsTheTrial) {
  EXPECT_THAT(rivals(long_rows, {.expected_iterations = 10}), IsEmpty());
  EXPECT_EQ(kinds(long_rows, {.expected_iterations = 10}).front(), rows);
  EXPECT_EQ(kinds(uneven, {.expected_iterations = 10}).front(), strips);
}

TEST(Plan, ABitmapMustBeFullerWhereRowsSpanBlocks) {
  const auto first = [](std::int64_t cols, double fill) {
    const auto length = static_cast<std::int64_t>(fill * static_cast<double>(cols));
    return kinds({100000, cols, 100000 * length, 8, length}).front();
  };
  EXPECT_EQ(first(1024, 0.21), bitmap);
  EXPECT_NE(first(1024, 0.19), bitmap);
  EXPECT_EQ(first(4096, 0.41), bitmap);
  EXPECT_NE(first(4096, 0.39), bitmap);
}

TEST(Plan, MostlyEmptyDiagonalsAreNotStored) {
  EXPECT_THAT(kinds({9000000, 9000000, 27000000, 8, 5, 9}), Not(Contains(diagonals)));
}

TEST(Plan, DeterministicPlansHaveNoAtomicsAndNoTrials) {
  for (const MatrixStatistics& matrix :
       {small_dense, small_stencil, large_dense, large_stencil, short_rows, long_rows, uneven}) {
    for (const DeviceFacts& card : cards) {
      EXPECT_THAT(kinds(matrix, {.deterministic = true}, card), Each(Not(AnyOf(panels, slabs, scatter))));
      for (const Candidate& candidate : plan(matrix, card, {.deterministic = true}))
        EXPECT_THAT(candidate.rivals, IsEmpty());
      EXPECT_EQ(kinds(matrix, {}, card).back(), scatter);
    }
  }
}

TEST(Plan, ResidenceNeedsTheRoomTheWholeMatrixAndCooperativeLaunches) {
  DeviceFacts no_cooperation = h100;
  no_cooperation.cooperative_launch = false;
  const auto never_resident = Each(Not(AnyOf(resident_bitmap, resident_rows)));
  EXPECT_THAT(kinds(small_dense, {}, t4), never_resident);
  EXPECT_THAT(kinds(small_dense, {.whole_matrix = false}), never_resident);
  EXPECT_THAT(kinds(small_stencil, {}, no_cooperation), never_resident);
  EXPECT_THAT(kinds(large_dense, {}, no_cooperation), Not(Contains(bitmap)));
}

TEST(Plan, AForcedLayoutIsOfferedAloneOrNotAtAll) {
  EXPECT_THAT(kinds(small_stencil, {.forced = panels}), ElementsAre(panels));
  EXPECT_THAT(kinds(uneven, {.forced = panels}), IsEmpty());
  EXPECT_THAT(kinds(uneven, {.forced = diagonals}), IsEmpty());
}

TEST(GraphLength, FollowsTheCostOfAnIteration) {
  EXPECT_EQ(graph_length(0), 16);
  EXPECT_EQ(graph_length(1e-5), 16);
  EXPECT_EQ(graph_length(3e-4), 4);
  EXPECT_EQ(graph_length(1.5e-3), 1);
  EXPECT_EQ(graph_length(60), 1);
}

}  // namespace
}  // namespace warpsolve::detail
